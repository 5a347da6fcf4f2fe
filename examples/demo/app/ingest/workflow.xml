<?xml version="1.0" encoding="UTF-8"?>
<!-- Fetches an hour's orders, and tries once more if its output cannot be captured. A script's own failure is not retried. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="ingest-orders">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="fetch"/>

  <action name="fetch" retry-max="1" retry-interval="0">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <prepare><mkdir path="${nameNode}${output}"/></prepare>
      <exec>fetch.sh</exec>
      <argument>${data}/shop/${hour}</argument>
      <argument>${output}/orders.csv</argument>
      <file>../bin/fetch.sh</file>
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
