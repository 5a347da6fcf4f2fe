<?xml version="1.0" encoding="UTF-8"?>
<!-- Moves a delivery out of the supplier's reach, so that it cannot change during the checks. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="accept">
  <global>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="move"/>

  <action name="move">
    <fs>
      <mkdir path="${home}/data/accepted"/>
      <move source="${source}" target="${target}"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
