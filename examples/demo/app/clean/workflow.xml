<?xml version="1.0" encoding="UTF-8"?>
<!-- Checks an hour's orders, and drops those that came twice. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="clean-orders">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="validate"/>

  <action name="validate">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>validate.sh</exec>
      <argument>${input}/orders.csv</argument>
      <file>../bin/validate.sh</file>
    </shell>
    <ok to="deduplicate"/>
    <error to="fail"/>
  </action>

  <action name="deduplicate">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <prepare><mkdir path="${nameNode}${output}"/></prepare>
      <exec>deduplicate.sh</exec>
      <argument>${input}/orders.csv</argument>
      <argument>${output}/orders.csv</argument>
      <file>../bin/deduplicate.sh</file>
      <capture-output/>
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
