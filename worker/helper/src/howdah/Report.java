package howdah;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.util.Map;
import java.util.StringJoiner;

/** Leaves results for the launcher, as files in the attempt's private folder. */
final class Report {
  /** The program may change its working folder's contents, but Java cannot leave it. */
  private static final String FOLDER = ".howdah";
  private static final int MAX_CAUSES = 16;

  private Report() {}

  static void write(String name, String text) {
    try {
      java.nio.file.Files.write(Paths.get(FOLDER, name), text.getBytes(StandardCharsets.UTF_8));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Ends the JVM because of an exception. */
  static void thrown(Throwable error) {
    error.printStackTrace();
    write("thrown", describe(error));
    System.exit(1);
  }

  /** The exception, and its innermost cause if that says more. */
  static String describe(Throwable error) {
    Throwable root = error;
    for (int depth = 0; root.getCause() != null && depth < MAX_CAUSES; depth++) {
      root = root.getCause();
    }
    String text = error.toString();
    return text.contains(root.toString()) ? text : text + "; caused by " + root;
  }

  /** Of maps, numbers, nulls and text. */
  static String json(Object value) {
    if (value instanceof Map) {
      StringJoiner members = new StringJoiner(",", "{", "}");
      ((Map<?, ?>) value).forEach((name, member) -> members.add(json(String.valueOf(name)) + ":" + json(member)));
      return members.toString();
    }
    if (value == null || value instanceof Number) {
      return String.valueOf(value);
    }
    StringBuilder quoted = new StringBuilder("\"");
    for (char next : value.toString().toCharArray()) {
      boolean plain = next >= ' ' && next != '"' && next != '\\';
      quoted.append(plain ? String.valueOf(next) : String.format("\\u%04x", (int) next));
    }
    return quoted.append('"').toString();
  }
}
