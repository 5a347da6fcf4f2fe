<?xml version="1.0" encoding="UTF-8"?>
<!-- Counts a day's clicks and visitors for each page. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="aggregate-${localDay}">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="count"/>

  <action name="count">
    <hive2 xmlns="uri:oozie:hive2-action:1.0">
      <prepare>
        <delete path="${totals}"/>
      </prepare>
      <jdbc-url>${hiveUrl}</jdbc-url>
      <script>pages.hql</script>
      <param>database=${name}</param>
      <param>day=${localDay}</param>
      <param>totals=${totals}</param>
    </hive2>
    <ok to="flag"/>
    <error to="fail"/>
  </action>

  <action name="flag">
    <fs>
      <touchz path="${totals}/_SUCCESS"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
