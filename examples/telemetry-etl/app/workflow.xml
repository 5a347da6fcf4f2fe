<?xml version="1.0" encoding="UTF-8"?>
<!-- Finds faults in wind turbines' readings, and puts them in Hive and in the maintenance database. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="telemetry-etl">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="drop-tables"/>

  <action name="drop-tables">
    <hive xmlns="uri:oozie:hive-action:1.0">
      <script>hive/drop.hql</script>
      <param>database=${name}</param>
    </hive>
    <ok to="filter"/>
    <error to="fail"/>
  </action>

  <fork name="filter">
    <path start="overheating"/>
    <path start="overspeed"/>
    <path start="stalled"/>
  </fork>

  <action name="overheating">
    <pig>
      <prepare>
        <delete path="${home}/filtered/overheating"/>
      </prepare>
      <script>pig/overheating.pig</script>
      <param>input=${home}/data/readings</param>
      <param>output=${home}/filtered/overheating</param>
      <param>limit=${maxGearboxCelsius}</param>
      <file>pig/readings.macro</file>
    </pig>
    <ok to="filtered"/>
    <error to="fail"/>
  </action>

  <action name="overspeed">
    <pig>
      <prepare>
        <delete path="${home}/filtered/overspeed"/>
      </prepare>
      <script>pig/overspeed.pig</script>
      <param>input=${home}/data/readings</param>
      <param>output=${home}/filtered/overspeed</param>
      <param>limit=${maxRotorRpm}</param>
      <file>pig/readings.macro</file>
    </pig>
    <ok to="filtered"/>
    <error to="fail"/>
  </action>

  <action name="stalled">
    <pig>
      <prepare>
        <delete path="${home}/filtered/stalled"/>
      </prepare>
      <script>pig/stalled.pig</script>
      <param>input=${home}/data/readings</param>
      <param>output=${home}/filtered/stalled</param>
      <param>limit=${cutInWindSpeed}</param>
      <file>pig/readings.macro</file>
    </pig>
    <ok to="filtered"/>
    <error to="fail"/>
  </action>

  <join name="filtered" to="load-tables"/>

  <action name="load-tables">
    <hive xmlns="uri:oozie:hive-action:1.0">
      <script>hive/load.hql</script>
      <param>database=${name}</param>
      <param>home=${home}</param>
    </hive>
    <ok to="export"/>
    <error to="fail"/>
  </action>

  <action name="export">
    <sqoop xmlns="uri:oozie:sqoop-action:1.0">
      <arg>export</arg>
      <arg>--connect</arg>
      <arg>${databaseUrl}</arg>
      <arg>--username</arg>
      <arg>${databaseUser}</arg>
      <arg>--password-file</arg>
      <arg>${home}/database.password</arg>
      <arg>--table</arg>
      <arg>${name}_alerts</arg>
      <arg>--export-dir</arg>
      <arg>${home}/warehouse/alerts</arg>
      <arg>--input-fields-terminated-by</arg>
      <arg>\t</arg>
      <arg>--num-mappers</arg>
      <arg>1</arg>
    </sqoop>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
