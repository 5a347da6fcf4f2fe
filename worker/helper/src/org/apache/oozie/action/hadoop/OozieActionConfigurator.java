package org.apache.oozie.action.hadoop;

import org.apache.hadoop.mapred.JobConf;

/** What a {@code config-class} implements. Users' compiled classes refer to it by this name. */
public interface OozieActionConfigurator {
  void configure(JobConf job) throws OozieActionConfiguratorException;
}
