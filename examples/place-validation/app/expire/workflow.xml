<?xml version="1.0" encoding="UTF-8"?>
<!-- Deletes an old delivery. Its findings stay. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="expire">
  <global>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="delete"/>

  <action name="delete">
    <fs>
      <delete path="${delivery}"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
