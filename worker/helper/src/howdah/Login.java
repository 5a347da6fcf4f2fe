package howdah;

import java.io.IOException;
import org.apache.hadoop.security.UserGroupInformation;

/** Who the helper is to Hadoop. A worker that has a keytab names it in this process's environment. */
final class Login {
  private static final String KEYTAB = System.getenv("HOWDAH_KEYTAB");

  private Login() {}

  /** The worker's own principal, with a ticket that is still good. The ticket is in no file. */
  static synchronized UserGroupInformation service() throws IOException {
    if (KEYTAB != null && UserGroupInformation.isSecurityEnabled() && !UserGroupInformation.isLoginKeytabBased()) {
      UserGroupInformation.loginUserFromKeytab(System.getenv("HOWDAH_PRINCIPAL"), KEYTAB);
    }
    UserGroupInformation.getLoginUser().checkTGTAndReloginFromKeytab();
    return UserGroupInformation.getLoginUser();
  }

  static UserGroupInformation as(String user) throws IOException {
    if (!UserGroupInformation.isSecurityEnabled()) {
      return UserGroupInformation.createRemoteUser(user);
    }
    // Within an action, its tokens say who it is.
    boolean hasTokens = KEYTAB == null && System.getenv(UserGroupInformation.HADOOP_TOKEN_FILE_LOCATION) != null;
    return hasTokens ? UserGroupInformation.getLoginUser() : UserGroupInformation.createProxyUser(user, service());
  }
}
