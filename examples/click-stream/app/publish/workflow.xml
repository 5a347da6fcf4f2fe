<?xml version="1.0" encoding="UTF-8"?>
<!-- Ranks a day's pages, and moves the finished file to where its readers look. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="publish-${localDay}">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="rank"/>

  <action name="rank">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>rank.sh</exec>
      <argument>${totals}</argument>
      <argument>${totals}/_ranked.csv</argument>
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>rank.sh</file>
    </shell>
    <ok to="release"/>
    <error to="fail"/>
  </action>

  <action name="release">
    <fs>
      <mkdir path="${home}/published"/>
      <delete path="${home}/published/pages-${localDay}.csv"/>
      <move source="${totals}/_ranked.csv" target="${home}/published/pages-${localDay}.csv"/>
      <chmod path="${home}/published/pages-${localDay}.csv" permissions="444"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
