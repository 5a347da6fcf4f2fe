package howdah;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.pig.impl.plan.OperatorPlan;
import org.apache.pig.tools.pigstats.JobStats;
import org.apache.pig.tools.pigstats.OutputStats;
import org.apache.pig.tools.pigstats.PigProgressNotificationListener;
import org.apache.pig.tools.pigstats.PigStats;
import org.apache.pig.tools.pigstats.mapreduce.MRJobStats;

/** Records a Pig script's statistics under the names that workflows read through {@code hadoop:counters}. */
public final class PigListener implements PigProgressNotificationListener {
  /** Pig keeps them for each thread, and completes them after its last notification. */
  private volatile PigStats stats;

  /** What Pig answers only on the script's own thread. */
  private volatile Map<String, Object> script;

  public PigListener() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::write));
  }

  private void write() {
    if (stats == null) {
      return;
    }
    Map<String, Object> all =
        texts(
            "ACTION_TYPE", "PIG",
            "BYTES_WRITTEN", stats.getBytesWritten(),
            "DURATION", stats.getDuration(),
            "ERROR_CODE", stats.getErrorCode(),
            "ERROR_MESSAGE", stats.getErrorMessage(),
            "NUMBER_JOBS", stats.getNumberJobs(),
            "PROACTIVE_SPILL_COUNT_OBJECTS", stats.getProactiveSpillCountObjects(),
            "PROACTIVE_SPILL_COUNT_RECORDS", stats.getProactiveSpillCountRecords(),
            "RECORD_WRITTEN", stats.getRecordWritten(),
            "RETURN_CODE", stats.getReturnCode(),
            "SMM_SPILL_COUNT", stats.getSMMSpillCount());
    all.putAll(script);
    StringJoiner graph = new StringJoiner(",");
    for (JobStats job : stats.getJobGraph()) {
      graph.add(job.getJobId());
      all.put(job.getJobId(), job instanceof MRJobStats ? describe((MRJobStats) job) : texts());
    }
    all.put("JOB_GRAPH", graph.toString());
    Report.write("counters", Report.json(all));
  }

  private static Map<String, Object> describe(MRJobStats job) {
    Map<String, Object> all =
        texts(
            "JOB_ID", job.getJobId(),
            "Alias", job.getAlias(),
            "FEATURE", job.getFeature(),
            "ERROR_MESSAGE", job.getErrorMessage(),
            "NUMBER_MAPS", job.getNumberMaps(),
            "NUMBER_REDUCES", job.getNumberReduces(),
            "MIN_MAP_TIME", job.getMinMapTime(),
            "AVG_MAP_TIME", job.getAvgMapTime(),
            "MAX_MAP_TIME", job.getMaxMapTime(),
            "MIN_REDUCE_TIME", job.getMinReduceTime(),
            "AVG_REDUCE_TIME", job.getAvgREduceTime(),
            "MAX_REDUCE_TIME", job.getMaxReduceTime(),
            "MAP_INPUT_RECORDS", job.getMapInputRecords(),
            "MAP_OUTPUT_RECORDS", job.getMapOutputRecords(),
            "REDUCE_INPUT_RECORDS", job.getReduceInputRecords(),
            "REDUCE_OUTPUT_RECORDS", job.getReduceOutputRecords(),
            "RECORD_WRITTEN", job.getRecordWrittern(),
            "BYTES_WRITTEN", job.getBytesWritten(),
            "HDFS_BYTES_WRITTEN", job.getHdfsBytesWritten(),
            "PROACTIVE_SPILL_COUNT_OBJECTS", job.getProactiveSpillCountObjects(),
            "PROACTIVE_SPILL_COUNT_RECS", job.getProactiveSpillCountRecs(),
            "SMMS_SPILL_COUNT", job.getSMMSpillCount());
    all.put("MULTI_STORE_COUNTERS", job.getMultiStoreCounters());
    boolean counted = job.getHadoopCounters() != null;
    all.put("HADOOP_COUNTERS", counted ? Counters.groups(job.getHadoopCounters(), Long::toString) : null);
    return all;
  }

  /** Oozie gives Pig's numbers as text. */
  private static Map<String, Object> texts(Object... namesAndValues) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int index = 0; index < namesAndValues.length; index += 2) {
      Object value = namesAndValues[index + 1];
      map.put((String) namesAndValues[index], value == null ? null : value.toString());
    }
    return map;
  }

  @Override
  public void launchCompletedNotification(String scriptId, int succeeded) {
    PigStats own = PigStats.get();
    script =
        texts(
            "SCRIPT_ID", scriptId,
            "FEATURES", own.getFeatures(),
            "HADOOP_VERSION", own.getHadoopVersion(),
            "PIG_VERSION", own.getPigVersion());
    stats = own;
  }

  @Override
  public void initialPlanNotification(String scriptId, OperatorPlan<?> plan) {}

  @Override
  public void launchStartedNotification(String scriptId, int jobs) {}

  @Override
  public void jobsSubmittedNotification(String scriptId, int jobs) {}

  @Override
  public void jobStartedNotification(String scriptId, String jobId) {}

  @Override
  public void jobFinishedNotification(String scriptId, JobStats job) {}

  @Override
  public void jobFailedNotification(String scriptId, JobStats job) {}

  @Override
  public void outputCompletedNotification(String scriptId, OutputStats output) {}

  @Override
  public void progressUpdatedNotification(String scriptId, int progress) {}
}
