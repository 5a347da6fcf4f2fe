<?xml version="1.0" encoding="UTF-8"?>
<!-- Reconciles the regions side by side, and sends statements if the books agree. Every error goes to one handler. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="month-end-close">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="freeze-ledger"/>

  <action name="freeze-ledger">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Freezing the ledger of ${month}</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="regions"/>
    <error to="alert-finance"/>
  </action>

  <fork name="regions">
    <path start="europe"/>
    <path start="americas"/>
    <path start="asia"/>
  </fork>

  <action name="europe">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>reconcile.sh</exec>
      <argument>${data}/ledger/${month}/europe.csv</argument>
      <file>../bin/reconcile.sh</file>
      <capture-output/>
    </shell>
    <ok to="merge"/>
    <error to="alert-finance"/>
  </action>

  <action name="americas">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>reconcile.sh</exec>
      <argument>${data}/ledger/${month}/americas.csv</argument>
      <file>../bin/reconcile.sh</file>
      <capture-output/>
    </shell>
    <ok to="merge"/>
    <error to="alert-finance"/>
  </action>

  <action name="asia">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>reconcile.sh</exec>
      <argument>${data}/ledger/${month}/asia.csv</argument>
      <file>../bin/reconcile.sh</file>
      <capture-output/>
    </shell>
    <ok to="merge"/>
    <error to="alert-finance"/>
  </action>

  <join name="merge" to="balanced"/>

  <decision name="balanced">
    <switch>
      <case to="statements">
        ${wf:actionData('europe')['gap'] + wf:actionData('americas')['gap'] + wf:actionData('asia')['gap'] eq 0}
      </case>
      <default to="adjust"/>
    </switch>
  </decision>

  <action name="adjust">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Posting adjustments for ${month}</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="statements"/>
    <error to="alert-finance"/>
  </action>

  <action name="statements">
    <sub-workflow>
      <app-path>${nameNode}${data}/app/statements</app-path>
      <propagate-configuration/>
    </sub-workflow>
    <ok to="end"/>
    <error to="alert-finance"/>
  </action>

  <action name="alert-finance">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>work.sh</exec>
      <argument>Reporting that ${wf:lastErrorNode()} failed</argument>
      <file>../bin/work.sh</file>
    </shell>
    <ok to="fail"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
  <sla:info xmlns:sla="uri:oozie:sla:0.2">
    <sla:nominal-time>${now}</sla:nominal-time>
    <sla:should-start>${10 * MINUTES}</sla:should-start>
    <sla:should-end>${2 * HOURS}</sla:should-end>
  </sla:info>
</workflow-app>
