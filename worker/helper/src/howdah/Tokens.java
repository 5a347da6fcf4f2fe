package howdah;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.v2.api.HSClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetDelegationTokenRequest;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.HadoopKerberosName;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/**
 * Gets an action's delegation tokens, renews them while its stdin is open, and then cancels them.
 *
 * <p>It reads a length and that much of properties, which {@code worker/src/hadoop/tokens/wishes.rs} makes. A number
 * that follows is the seconds to wait between the end of stdin and the cancellation. It prints {@code ready} or
 * {@code failed CAUSE}, and any number of {@code note TEXT}.
 */
public final class Tokens {
  private static final long MIN_PAUSE_MS = 1000;
  private static final long RETRY_PAUSE_MS = 60_000;
  private static final long MAX_PAUSE_MS = 3_600_000;
  private static final int DEFAULT_NAME_NODE_PORT = 8020;
  private static final String HISTORY_ADDRESS = "mapreduce.jobhistory.address";

  private final Properties wishes = new Properties();
  private final YarnConfiguration settings = Yarn.impatient();
  private final Credentials credentials = new Credentials();
  private final List<Lease> leases = new ArrayList<>();
  private final Set<Lease> reported = new HashSet<>();
  private String user;
  /** A token has one renewer, and YARN refuses a job whose tokens it cannot renew. So the worker renews as YARN. */
  private String renewer;

  private Tokens() {}

  public static void main(String[] arguments) {
    Tokens tokens = new Tokens();
    DataInputStream orders = new DataInputStream(System.in);
    try {
      tokens.fetch(orders);
      System.out.println("\nready");
      new Thread(tokens::keepRenewing).start();
      long lingerSeconds = 0;
      try {
        while (true) {
          lingerSeconds = orders.readInt();
        }
      } catch (EOFException closed) {
        Thread.sleep(1000 * lingerSeconds);
      }
    } catch (Throwable error) {
      System.out.println("\nfailed " + line(error));
    }
    tokens.cancel();
  }

  private static String line(Throwable error) {
    return Report.describe(error).replaceAll("\\s+", " ");
  }

  private void fetch(DataInputStream orders) throws Exception {
    byte[] text = new byte[orders.readInt()];
    orders.readFully(text);
    wishes.load(new ByteArrayInputStream(text));
    user = wishes.getProperty("user");
    Login.service();
    String yarn = settings.getTrimmed(YarnConfiguration.RM_PRINCIPAL, "");
    String manager = wishes.getProperty("resource-manager");
    Yarn.aim(settings, manager);
    if (manager == null || yarn.isEmpty()) {
      renewer = Login.service().getShortUserName();
    } else {
      String host = settings.getSocketAddr(YarnConfiguration.RM_ADDRESS, YarnConfiguration.DEFAULT_RM_ADDRESS,
          YarnConfiguration.DEFAULT_RM_PORT).getHostName();
      renewer = new HadoopKerberosName(SecurityUtil.getServerPrincipal(yarn, host)).getShortName();
    }
    PrivilegedExceptionAction<Void> ofHadoop =
        () -> {
          for (String uri : wishes.getProperty("file-systems").split(" ")) {
            if (!uri.isEmpty()) {
              addFileSystem(FileSystem.get(new URI(uri), settings));
            }
          }
          if (manager != null && !yarn.isEmpty()) {
            addResourceManager();
            addHistoryServer();
          }
          return null;
        };
    Login.as(user).doAs(ofHadoop);
    for (int index = 0; wishes.containsKey(index + ".type"); index++) {
      Lease lease = Services.lease(below(index + "."), user);
      leases.add(lease);
      credentials.addToken(new Text("credential-" + index), lease.token);
    }
    try (DataOutputStream file = new DataOutputStream(new FileOutputStream(wishes.getProperty("file")))) {
      credentials.writeTokenStorageToStream(file);
    }
  }

  private Map<String, String> below(String prefix) {
    Map<String, String> found = new HashMap<>();
    for (String name : wishes.stringPropertyNames()) {
      if (name.startsWith(prefix)) {
        found.put(name.substring(prefix.length()), wishes.getProperty(name));
      }
    }
    return found;
  }

  private void addFileSystem(FileSystem files) throws IOException {
    for (Token<?> token : files.addDelegationTokens(renewer, credentials)) {
      keep(token);
    }
    FileSystem[] parts = files.getChildFileSystems();
    for (FileSystem part : parts == null ? new FileSystem[] {files} : parts) {
      String service = part.getCanonicalServiceName();
      Token<?> token = service == null ? null : credentials.getToken(new Text(service));
      if (token != null && "hdfs".equals(part.getUri().getScheme()) && !service.startsWith("ha-hdfs:")) {
        // Java names a name node by its IP address, and the worker's own client as the path does.
        URI uri = part.getUri();
        String written = uri.getHost() + ":" + (uri.getPort() < 0 ? DEFAULT_NAME_NODE_PORT : uri.getPort());
        Token<?> copy = new Token<>(token);
        copy.setService(new Text(settings.getTrimmed("dfs.namenode.rpc-address." + uri.getHost(), written)));
        credentials.addToken(copy.getService(), copy);
      }
    }
  }

  private void addResourceManager() throws Exception {
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(settings);
      yarn.start();
      Text service = ClientRMProxy.getRMDelegationTokenService(settings);
      add(ConverterUtils.convertFromYarn(yarn.getRMDelegationToken(new Text(renewer)), service));
    }
  }

  /** Only a client that asks about a job after its end needs this one, so the action may well do without. */
  private void addHistoryServer() {
    if (settings.getTrimmed("mapreduce.jobhistory.principal", "").isEmpty()) {
      return;
    }
    try {
      InetSocketAddress address = NetUtils.createSocketAddr(settings.getTrimmed(HISTORY_ADDRESS, ""));
      HSClientProtocol history =
          (HSClientProtocol) YarnRPC.create(settings).getProxy(HSClientProtocol.class, address, settings);
      GetDelegationTokenRequest request = Records.newRecord(GetDelegationTokenRequest.class);
      request.setRenewer(renewer);
      add(ConverterUtils.convertFromYarn(history.getDelegationToken(request).getDelegationToken(), address));
    } catch (IOException | RuntimeException error) {
      System.out.println("\nnote there is no token for the history server: " + line(error));
    }
  }

  private void add(Token<?> token) {
    credentials.addToken(token.getService(), token);
    keep(token);
  }

  private void keep(Token<?> token) {
    leases.add(
        new Lease(token) {
          @Override
          long renew() throws Exception {
            boolean isOwn = renewer.equals(Login.service().getShortUserName());
            PrivilegedExceptionAction<Long> call = () -> token.isManaged() ? token.renew(settings) : UNKNOWN_EXPIRY;
            return (isOwn ? Login.service() : Login.as(renewer)).doAs(call);
          }

          @Override
          void cancel() throws Exception {
            PrivilegedExceptionAction<Void> call =
                () -> {
                  token.cancel(settings);
                  return null;
                };
            Login.as(user).doAs(call);
          }
        });
  }

  /** The first round comes at once, since only a renewal tells when a token expires. */
  private void keepRenewing() {
    Map<Lease, Long> due = new HashMap<>();
    Map<Lease, Long> expiries = new HashMap<>();
    while (true) {
      long next = System.currentTimeMillis() + MAX_PAUSE_MS;
      for (Lease lease : leases) {
        if (due.getOrDefault(lease, 0L) <= System.currentTimeMillis()) {
          due.put(lease, renew(lease, expiries));
        }
        next = Math.min(next, due.get(lease));
      }
      try {
        Thread.sleep(Math.max(0, next - System.currentTimeMillis()));
      } catch (InterruptedException stopped) {
        return;
      }
    }
  }

  /** Gives the time of the next try. */
  private synchronized long renew(Lease lease, Map<Lease, Long> expiries) {
    long limit = MAX_PAUSE_MS;
    try {
      expiries.put(lease, lease.renew());
      reported.remove(lease);
    } catch (Exception error) {
      limit = RETRY_PAUSE_MS;
      if (reported.add(lease)) {
        System.out.println("\nnote the " + lease.token.getKind() + " could not be renewed: " + line(error));
      }
    }
    long now = System.currentTimeMillis();
    long left = expiries.getOrDefault(lease, Lease.UNKNOWN_EXPIRY) - now;
    return now + (left <= 0 ? limit : Math.max(MIN_PAUSE_MS, Math.min(limit, left / 3)));
  }

  /** Ends the JVM. A token that cannot be cancelled expires within its renewal interval. */
  private synchronized void cancel() {
    for (Lease lease : leases) {
      try {
        lease.cancel();
      } catch (Exception error) {
        System.out.println("\nnote the " + lease.token.getKind() + " could not be cancelled: " + line(error));
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
