<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds one partition. It is safe to repeat, so it is tried again if HiveServer2 is away. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="add-partition">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="add-partition"/>

  <action name="add-partition" retry-max="3" retry-interval="${retryMinutes}">
    <hive2 xmlns="uri:oozie:hive2-action:1.0">
      <jdbc-url>${hiveUrl}</jdbc-url>
      <query>
        ALTER TABLE ${name}.clicks ADD IF NOT EXISTS
        PARTITION (local_day = '${localDay}', utc_hour = '${utcHour}') LOCATION '${folder}';
      </query>
    </hive2>
    <ok to="flag"/>
    <error to="fail"/>
  </action>

  <action name="flag">
    <fs>
      <touchz path="${folder}/_IN_HIVE"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
