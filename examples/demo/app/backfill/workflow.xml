<?xml version="1.0" encoding="UTF-8"?>
<!-- Prints for two hours. It starts late, and will end late. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="backfill-sessions">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="plan"/>

  <action name="plan">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Listing the partitions to rewrite</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="rewrite"/>
    <error to="fail"/>
  </action>

  <action name="rewrite">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>rewrite.sh</exec>
      <argument>7200</argument>
      <file>../bin/rewrite.sh</file>
    </shell>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
  <sla:info xmlns:sla="uri:oozie:sla:0.2">
    <sla:nominal-time>${backfillDue}</sla:nominal-time>
    <sla:should-start>${10 * MINUTES}</sla:should-start>
    <sla:should-end>${3 * HOURS}</sla:should-end>
  </sla:info>
</workflow-app>
