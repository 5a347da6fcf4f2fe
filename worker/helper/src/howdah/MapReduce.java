package howdah;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Collections;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RunningJob;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapred.pipes.Submitter;
import org.apache.hadoop.util.ClassUtil;
import org.apache.oozie.action.hadoop.OozieActionConfigurator;

/**
 * Submits the job that the site files describe, and follows it to its end.
 *
 * <p>Its arguments are {@code plain}, {@code streaming} or {@code pipes}, and then any {@code config-class}.
 */
public final class MapReduce {
  private static final String STREAMING_CLASS = "org.apache.hadoop.streaming.PipeMapper";

  private MapReduce() {}

  public static void main(String[] arguments) {
    try {
      JobConf settings = new JobConf();
      if (arguments[0].equals("streaming")) {
        addStreamingJar(settings);
      }
      if (arguments.length > 1) {
        Class<?> configurator = Class.forName(arguments[1]);
        ((OozieActionConfigurator) configurator.getConstructor().newInstance()).configure(settings);
      }
      JobClient client = new JobClient(settings);
      RunningJob job = arguments[0].equals("pipes") ? Submitter.jobSubmit(settings) : client.submitJob(settings);
      // Hadoop says so too, unless the site has silenced it.
      System.err.println("Running job: " + job.getID());
      if (!client.monitorAndPrintJob(settings, job)) {
        Report.write("failed", explain(job));
        System.exit(1);
      }
      try {
        Counters.write("MAP_REDUCE", Collections.singletonList(job));
      } catch (IOException error) {
        // The job's work is done, so it would be wrong to fail the action now, and so to have it run again.
        System.err.println("howdah: the counters could not be read: " + Report.describe(error));
      }
      System.exit(0);
    } catch (Throwable error) {
      Report.thrown(error);
    }
  }

  /** Apache's layout keeps it off the class path, of clients and of tasks. */
  private static void addStreamingJar(JobConf settings) throws IOException {
    Class<?> present = settings.getClassByNameOrNull(STREAMING_CLASS);
    File tools = new File(System.getProperty("hadoop.home.dir"), "share/hadoop/tools/lib");
    File[] jars =
        present != null
            ? new File[] {new File(ClassUtil.findContainingJar(present))}
            : tools.listFiles((folder, name) -> name.matches("hadoop-streaming.*\\.jar"));
    if (jars == null || jars.length == 0) {
      throw new IOException("hadoop-streaming.jar is neither on Hadoop's class path nor in " + tools);
    }
    settings.setClassLoader(new URLClassLoader(new URL[] {jars[0].toURI().toURL()}, settings.getClassLoader()));
    String others = settings.get("tmpjars");
    settings.set("tmpjars", jars[0].toURI() + (others == null ? "" : "," + others));
  }

  /** The job's own account says only which task failed. */
  private static String explain(RunningJob job) throws IOException {
    String ending = job.getID() + " ended as " + job.getJobStatus().getState() + ": ";
    for (TaskCompletionEvent event : job.getTaskCompletionEvents(0)) {
      if (event.getTaskStatus().name().endsWith("FAILED")) {
        for (String diagnosis : job.getTaskDiagnostics(event.getTaskAttemptId())) {
          String[] lines = diagnosis.trim().split("\n");
          String root = "";
          for (String line : lines) {
            root = line.startsWith("Caused by: ") ? "; " + line : root;
          }
          return ending + lines[0] + root;
        }
      }
    }
    return ending + String.valueOf(job.getFailureInfo()).trim().split("\n")[0];
  }
}
