<?xml version="1.0" encoding="UTF-8"?>
<!-- Loads the bank's daily file. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="load-rates">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="load"/>

  <action name="load">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Loading ${input}</argument>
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
