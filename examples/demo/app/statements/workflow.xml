<?xml version="1.0" encoding="UTF-8"?>
<!-- The month-end close runs this as a sub-workflow. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="statements">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="render"/>

  <action name="render">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Rendering the statements of ${month}</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="file"/>
    <error to="fail"/>
  </action>

  <action name="file">
    <fs><touchz path="${nameNode}${data}/statements/${month}/_SUCCESS"/></fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
