<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds up a day's orders and refunds side by side, and marks the day as done if the refunds look plausible. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="first-workflow">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="add-up"/>

  <fork name="add-up">
    <path start="orders"/>
    <path start="refunds"/>
  </fork>

  <action name="orders">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>total.sh</exec>
      <argument>orders.csv</argument>
      <argument>${day}</argument>
      <file>bin/total.sh</file>
      <file>data/orders.csv</file>
      <capture-output/>
    </shell>
    <ok to="added"/>
    <error to="fail"/>
  </action>

  <action name="refunds">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>total.sh</exec>
      <argument>refunds.csv</argument>
      <argument>${day}</argument>
      <file>bin/total.sh</file>
      <file>data/refunds.csv</file>
      <capture-output/>
    </shell>
    <ok to="added"/>
    <error to="fail"/>
  </action>

  <join name="added" to="plausible"/>

  <decision name="plausible">
    <switch>
      <case to="publish">
        ${wf:actionData('refunds')['total'] * 100 le wf:actionData('orders')['total'] * maxRefundPercent}
      </case>
      <default to="implausible"/>
    </switch>
  </decision>

  <action name="publish">
    <fs>
      <mkdir path="${nameNode}${output}/${day}"/>
      <touchz path="${nameNode}${output}/${day}/_SUCCESS"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="implausible">
    <message>Refunds of ${wf:actionData('refunds')['total']} are over ${maxRefundPercent}% of the orders</message>
  </kill>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
