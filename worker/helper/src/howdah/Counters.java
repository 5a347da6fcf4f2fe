package howdah;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.JobID;
import org.apache.hadoop.mapred.RunningJob;

/** Sums the counters of finished jobs. Its arguments are the action's type and the jobs' ids. */
public final class Counters {
  private Counters() {}

  public static void main(String[] arguments) throws IOException {
    JobClient client = new JobClient(new JobConf());
    List<RunningJob> jobs = new ArrayList<>();
    for (int index = 1; index < arguments.length; index++) {
      RunningJob job = client.getJob(JobID.forName(arguments[index]));
      if (job == null) {
        throw new IOException("the history server does not know " + arguments[index]);
      }
      jobs.add(job);
    }
    write(arguments[0], jobs);
    System.exit(0);
  }

  static void write(String actionType, List<RunningJob> jobs) throws IOException {
    org.apache.hadoop.mapred.Counters sum = new org.apache.hadoop.mapred.Counters();
    for (RunningJob job : jobs) {
      org.apache.hadoop.mapred.Counters own = job.getCounters();
      if (own != null) {
        sum.incrAllCounters(own);
      }
    }
    Map<String, Object> groups = groups(sum, Long::valueOf);
    groups.put("ACTION_TYPE", actionType);
    Report.write("counters", Report.json(groups));
  }

  static Map<String, Object> groups(org.apache.hadoop.mapred.Counters counters, LongFunction<Object> shown) {
    Map<String, Object> groups = new LinkedHashMap<>();
    for (org.apache.hadoop.mapred.Counters.Group group : counters) {
      Map<String, Object> values = new LinkedHashMap<>();
      group.forEach(counter -> values.put(counter.getName(), shown.apply(counter.getValue())));
      groups.put(group.getName(), values);
    }
    return groups;
  }
}
