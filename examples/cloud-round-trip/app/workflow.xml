<?xml version="1.0" encoding="UTF-8"?>
<!-- Takes a day's orders to S3, converts them there at the day's exchange rate, and brings them back. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="cloud-round-trip-${day}">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="upload"/>

  <action name="upload">
    <distcp xmlns="uri:oozie:distcp-action:1.0">
      <prepare>
        <delete path="${cloud}/work/${day}"/>
      </prepare>
      <!-- A rename on S3 is a copy, so write the object under its final name. -->
      <arg>-direct</arg>
      <arg>${orders}</arg>
      <arg>${cloud}/work/${day}/orders.csv</arg>
    </distcp>
    <ok to="fetch-rate"/>
    <error to="mail-failure"/>
  </action>

  <action name="fetch-rate">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>fetch-rate.sh</exec>
      <argument>${ratesUrl}</argument>
      <argument>${day}</argument>
      <argument>${currency}</argument>
      <file>fetch-rate.sh</file>
      <capture-output/>
    </shell>
    <ok to="convert"/>
    <error to="mail-failure"/>
  </action>

  <action name="convert">
    <spark xmlns="uri:oozie:spark-action:1.0">
      <prepare>
        <delete path="${cloud}/work/${day}/converted"/>
      </prepare>
      <master>${sparkMaster}</master>
      <name>convert-orders-${day}</name>
      <jar>convert.py</jar>
      <arg>${cloud}/work/${day}/orders.csv</arg>
      <arg>${cloud}/work/${day}/converted</arg>
      <arg>${currency}</arg>
      <arg>${wf:actionData('fetch-rate')['rate']}</arg>
      <file>convert.py</file>
    </spark>
    <ok to="download"/>
    <error to="mail-failure"/>
  </action>

  <action name="download">
    <distcp xmlns="uri:oozie:distcp-action:1.0">
      <prepare>
        <delete path="${home}/converted/${day}"/>
      </prepare>
      <arg>-m</arg>
      <arg>1</arg>
      <arg>${cloud}/work/${day}/converted</arg>
      <arg>${home}/converted/${day}</arg>
    </distcp>
    <ok to="tidy"/>
    <error to="mail-failure"/>
  </action>

  <action name="tidy">
    <fs>
      <delete path="${cloud}/work/${day}"/>
      <touchz path="${cloud}/done/${day}"/>
    </fs>
    <ok to="mail-success"/>
    <error to="mail-failure"/>
  </action>

  <action name="mail-success">
    <email xmlns="uri:oozie:email-action:0.2">
      <to>${mailTo}</to>
      <subject>The orders of ${day} are converted</subject>
      <body>One dollar was ${wf:actionData('fetch-rate')['rate']} ${currency}.</body>
    </email>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <action name="mail-failure">
    <email xmlns="uri:oozie:email-action:0.2">
      <to>${mailTo}</to>
      <subject>The orders of ${day} failed at ${wf:lastErrorNode()}</subject>
      <body>Job: ${wf:id()}
${wf:errorMessage(wf:lastErrorNode())}</body>
    </email>
    <ok to="fail"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
