package howdah;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.security.PrivilegedExceptionAction;
import java.sql.Driver;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;

/** The tokens of {@code <credential>}s. It uses reflection, since a worker may have any Hive and HBase, or none. */
final class Services {
  private Services() {}

  static Lease lease(Map<String, String> wish, String user) throws Exception {
    switch (wish.get("type")) {
      case "hcat":
        return ofHive(() -> metastore(wish), user, true);
      case "hive2":
        return ofHive(() -> server(wish), user, false);
      default:
        return ofHbase(wish, user);
    }
  }

  private static Object metastore(Map<String, String> wish) throws Exception {
    Configuration settings = (Configuration) type("org.apache.hadoop.hive.conf.HiveConf").getConstructor().newInstance();
    settings.set("hive.metastore.uris", wish.get("uris"));
    settings.set("hive.metastore.kerberos.principal", wish.get("principal"));
    settings.setBoolean("hive.metastore.sasl.enabled", true);
    for (Constructor<?> client : type("org.apache.hadoop.hive.metastore.HiveMetaStoreClient").getConstructors()) {
      if (client.getParameterCount() == 1 && client.getParameterTypes()[0].isInstance(settings)) {
        return client.newInstance(settings);
      }
    }
    throw new NoSuchMethodException("HiveMetaStoreClient has no known constructor");
  }

  private static Object server(Map<String, String> wish) throws Exception {
    Driver driver = (Driver) type("org.apache.hive.jdbc.HiveDriver").getConstructor().newInstance();
    return driver.connect(wish.get("url"), new Properties());
  }

  /**
   * The metastore's client and HiveServer2's have the same three calls.
   *
   * <p>The metastore holds a caller's whole principal against the renewer's short name, so no login by Kerberos can
   * renew. With {@code renewsItself}, the user is the renewer, and the token is the login.
   */
  private static Lease ofHive(Callable<Object> connect, String user, boolean renewsItself) throws Exception {
    String renewer = renewsItself ? user : Login.service().getShortUserName();
    String text = (String) once(Login.service(), connect, "getDelegationToken", user, renewer);
    Token<?> token = new Token<>();
    token.decodeFromUrlString(text);
    UserGroupInformation holder = UserGroupInformation.createRemoteUser(user);
    holder.addToken(token);
    return new Lease(token) {
      @Override
      long renew() throws Exception {
        Object expiry = once(renewsItself ? holder : Login.service(), connect, "renewDelegationToken", text);
        return expiry instanceof Long ? (Long) expiry : UNKNOWN_EXPIRY;
      }

      @Override
      void cancel() throws Exception {
        once(renewsItself ? holder : Login.service(), connect, "cancelDelegationToken", text);
      }
    };
  }

  /** HBase's tokens can be neither renewed nor cancelled. */
  private static Lease ofHbase(Map<String, String> wish, String user) throws Exception {
    Configuration settings = (Configuration) call(type("org.apache.hadoop.hbase.HBaseConfiguration"), null, "create");
    wish.forEach(settings::set);
    PrivilegedExceptionAction<Object> obtain =
        () -> {
          Class<?> factory = type("org.apache.hadoop.hbase.client.ConnectionFactory");
          try (AutoCloseable connection = (AutoCloseable) call(factory, null, "createConnection", settings)) {
            return call(type("org.apache.hadoop.hbase.security.token.TokenUtil"), null, "obtainToken", connection);
          }
        };
    return new Lease((Token<?>) Login.as(user).doAs(obtain)) {
      @Override
      long renew() {
        return UNKNOWN_EXPIRY;
      }

      @Override
      void cancel() {}
    };
  }

  /** One call, on a connection of its own, so that none is held for the hours that an action may take. */
  private static Object once(UserGroupInformation caller, Callable<Object> connect, String name, Object... arguments)
      throws Exception {
    PrivilegedExceptionAction<Object> exchange =
        () -> {
          Object client = connect.call();
          try {
            return call(client.getClass(), client, name, arguments);
          } finally {
            call(client.getClass(), client, "close");
          }
        };
    return caller.doAs(exchange);
  }

  private static Object call(Class<?> type, Object target, String name, Object... arguments) throws Exception {
    for (Method method : type.getMethods()) {
      boolean fits = method.getName().equals(name) && method.getParameterCount() == arguments.length;
      if (fits && (arguments.length == 0 || method.getParameterTypes()[0].isInstance(arguments[0]))) {
        try {
          return method.invoke(target, arguments);
        } catch (InvocationTargetException error) {
          throw error.getCause() instanceof Exception ? (Exception) error.getCause() : error;
        }
      }
    }
    throw new NoSuchMethodException(type.getName() + "." + name);
  }

  private static Class<?> type(String name) throws ClassNotFoundException {
    try {
      return Class.forName(name);
    } catch (ClassNotFoundException absent) {
      throw new ClassNotFoundException(name + "; see howdah.credentials.classpath");
    }
  }
}
