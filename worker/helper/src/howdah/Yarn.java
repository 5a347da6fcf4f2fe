package howdah;

import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;

/**
 * Kills an action's applications, and returns once none of them is running.
 *
 * <p>Its arguments are their tag, the earliest time at which one can have started, and the ids that the action said it
 * submitted. {@code HOWDAH_USER} and {@code HOWDAH_RESOURCE_MANAGER} may say as whom, and where.
 * It prints a line for each one that it killed, or the cause of its failure.
 */
public final class Yarn {
  private static final EnumSet<YarnApplicationState> LIVE =
      EnumSet.complementOf(
          EnumSet.of(YarnApplicationState.FINISHED, YarnApplicationState.FAILED, YarnApplicationState.KILLED));
  private static final long PAUSE_MS = 100;

  private Yarn() {}

  public static void main(String[] arguments) {
    try {
      String user = System.getenv("HOWDAH_USER");
      PrivilegedExceptionAction<Void> kill = () -> kill(arguments);
      (user == null ? UserGroupInformation.getCurrentUser() : Login.as(user)).doAs(kill);
      System.exit(0);
    } catch (Throwable error) {
      System.out.println("failed " + Report.describe(error).split("\n")[0]);
      System.exit(1);
    }
  }

  private static Void kill(String[] arguments) throws Exception {
    YarnConfiguration settings = impatient();
    aim(settings, System.getenv("HOWDAH_RESOURCE_MANAGER"));
    ApplicationClientProtocol yarn = ClientRMProxy.createRMProxy(settings, ApplicationClientProtocol.class);
    for (List<ApplicationId> live; !(live = find(yarn, arguments)).isEmpty(); ) {
      for (ApplicationId id : live) {
        while (!yarn.forceKillApplication(KillApplicationRequest.newInstance(id)).getIsKillCompleted()) {
          Thread.sleep(PAUSE_MS);
        }
        System.out.println("killed " + id);
      }
    }
    return null;
  }

  /** At the resource manager that an action names, if it names one. */
  static void aim(YarnConfiguration settings, String address) {
    // Hadoop would fill a variable in from this process's settings, and send the result to that host.
    if (address != null && !address.isEmpty() && !address.contains("$")) {
      settings.set(YarnConfiguration.RM_ADDRESS, address);
    }
  }

  /** By default a client waits a quarter of an hour for a resource manager. The caller decides that here. */
  static YarnConfiguration impatient() {
    YarnConfiguration settings = new YarnConfiguration();
    settings.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, 500);
    settings.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 250);
    settings.setInt(YarnConfiguration.CLIENT_FAILOVER_MAX_ATTEMPTS, 6);
    settings.setInt("ipc.client.connect.max.retries", 0);
    settings.setInt("ipc.client.connect.max.retries.on.timeouts", 0);
    return settings;
  }

  private static List<ApplicationId> find(ApplicationClientProtocol yarn, String[] arguments) throws Exception {
    GetApplicationsRequest tagged = GetApplicationsRequest.newInstance(LIVE);
    tagged.setApplicationTags(Collections.singleton(arguments[0]));
    List<ApplicationId> found = new ArrayList<>();
    yarn.getApplications(tagged).getApplicationList().forEach(report -> found.add(report.getApplicationId()));
    String user = UserGroupInformation.getCurrentUser().getShortUserName();
    for (int index = 2; index < arguments.length; index++) {
      String[] parts = arguments[index].split("_");
      ApplicationId id = ApplicationId.newInstance(Long.parseLong(parts[1]), Integer.parseInt(parts[2]));
      try {
        ApplicationReport report =
            yarn.getApplicationReport(GetApplicationReportRequest.newInstance(id)).getApplicationReport();
        // A script may have printed the log of somebody else's application.
        boolean ours = report.getUser().equals(user) && report.getStartTime() >= Long.parseLong(arguments[1]);
        if (ours && LIVE.contains(report.getYarnApplicationState()) && !found.contains(id)) {
          found.add(id);
        }
      } catch (ApplicationNotFoundException elsewhere) {
        // It is on another cluster, or long over.
      }
    }
    return found;
  }
}
