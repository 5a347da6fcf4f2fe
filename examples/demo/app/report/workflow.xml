<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds up six hours of orders. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="report-sales">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="add-up"/>

  <action name="add-up">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <prepare><mkdir path="${nameNode}${output}"/></prepare>
      <exec>add-up.sh</exec>
      <argument>${input}</argument>
      <argument>${output}/sales.csv</argument>
      <file>../bin/add-up.sh</file>
    </shell>
    <ok to="publish"/>
    <error to="fail"/>
  </action>

  <action name="publish">
    <fs><touchz path="${nameNode}${output}/_SUCCESS"/></fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
