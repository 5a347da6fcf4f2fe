<?xml version="1.0" encoding="UTF-8"?>
<!-- Counts a day's log entries by service and level, and adds the counts to a database table. -->
<workflow-app xmlns="uri:oozie:workflow:0.2" name="log-report-${day}">
  <start to="count"/>

  <action name="count">
    <hive xmlns="uri:oozie:hive-action:0.2">
      <job-tracker>${resourceManager}</job-tracker>
      <name-node>${nameNode}</name-node>
      <script>levels.hql</script>
      <param>database=${name}</param>
      <param>logs=${home}/data/logs/${day}</param>
      <param>report=${home}/report</param>
    </hive>
    <ok to="export"/>
    <error to="fail"/>
  </action>

  <action name="export">
    <sqoop xmlns="uri:oozie:sqoop-action:0.2">
      <job-tracker>${resourceManager}</job-tracker>
      <name-node>${nameNode}</name-node>
      <command>export --connect ${databaseUrl} --username ${databaseUser} --password-file ${home}/database.password --table ${name}_levels --export-dir ${home}/report -m 1</command>
      <file>postgresql.jar</file>
    </sqoop>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
