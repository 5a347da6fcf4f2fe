<?xml version="1.0" encoding="UTF-8"?>
<!-- Stands for a daily chore. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="compact-logs">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="compact"/>

  <action name="compact">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Compacting the logs of ${day}</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
