package howdah;

import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Paths;
import java.security.Permission;
import java.util.Arrays;
import java.util.Properties;

/**
 * Calls a java action's main class, and records how it ended. It needs no Hadoop.
 *
 * <p>Its arguments are a file of system properties, the class, and the class's own arguments. Hadoop's scripts split
 * JVM options at every space, so properties cannot go there.
 */
public final class JavaMain {
  private JavaMain() {}

  public static void main(String[] arguments) {
    try {
      Properties given = new Properties();
      try (InputStream file = java.nio.file.Files.newInputStream(Paths.get(arguments[0]))) {
        given.load(file);
      }
      System.getProperties().putAll(given);
      recordExits();
      Method main = Class.forName(arguments[1]).getMethod("main", String[].class);
      main.setAccessible(true);
      main.invoke(null, (Object) Arrays.copyOfRange(arguments, 2, arguments.length));
    } catch (InvocationTargetException error) {
      Report.thrown(error.getCause());
    } catch (Throwable error) {
      Report.thrown(error);
    }
    // Threads that the program left behind would keep the action running.
    System.exit(0);
  }

  /** The system cuts a status to eight bits, and workflows see the whole of it. */
  private static void recordExits() {
    try {
      System.setSecurityManager(
          new SecurityManager() {
            @Override
            public void checkPermission(Permission permission) {}

            @Override
            public void checkPermission(Permission permission, Object context) {}

            @Override
            public void checkExit(int status) {
              Report.write("status", Integer.toString(status));
            }
          });
    } catch (UnsupportedOperationException newerJava) {
      // From Java 18 on, the launcher goes by the eight bits.
    }
  }
}
