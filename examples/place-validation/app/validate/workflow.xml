<?xml version="1.0" encoding="UTF-8"?>
<!-- Runs three checks on a delivery of places, and mails the outcome. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="validate-${day}">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="survey"/>

  <action name="survey">
    <java>
      <main-class>places.Survey</main-class>
      <arg>${delivery}/places.tsv</arg>
      <capture-output/>
    </java>
    <ok to="check"/>
    <error to="mail-failure"/>
  </action>

  <!-- A check that fails goes to the join too, so that the others still finish. -->
  <fork name="check">
    <path start="duplicates"/>
    <path start="strays"/>
    <path start="phones"/>
  </fork>

  <action name="duplicates">
    <map-reduce>
      <prepare>
        <delete path="${findings}/duplicates"/>
      </prepare>
      <configuration>
        <property>
          <name>mapred.mapper.new-api</name>
          <value>true</value>
        </property>
        <property>
          <name>mapred.reducer.new-api</name>
          <value>true</value>
        </property>
        <property>
          <name>mapreduce.job.map.class</name>
          <value>places.Duplicates$ByIdentity</value>
        </property>
        <property>
          <name>mapreduce.job.reduce.class</name>
          <value>places.Duplicates$AllButFirst</value>
        </property>
        <property>
          <name>mapreduce.job.output.key.class</name>
          <value>org.apache.hadoop.io.Text</value>
        </property>
        <property>
          <name>mapreduce.job.output.value.class</name>
          <value>org.apache.hadoop.io.Text</value>
        </property>
        <property>
          <name>mapreduce.input.fileinputformat.inputdir</name>
          <value>${delivery}</value>
        </property>
        <property>
          <name>mapreduce.output.fileoutputformat.outputdir</name>
          <value>${findings}/duplicates</value>
        </property>
      </configuration>
    </map-reduce>
    <ok to="checked"/>
    <error to="checked"/>
  </action>

  <action name="strays">
    <pig>
      <prepare>
        <delete path="${findings}/strays"/>
      </prepare>
      <script>strays.pig</script>
      <param>input=${delivery}</param>
      <param>output=${findings}/strays</param>
      <param>latitude=${wf:actionData('survey')['latitude']}</param>
      <param>longitude=${wf:actionData('survey')['longitude']}</param>
      <param>degrees=${maxDegrees}</param>
    </pig>
    <ok to="checked"/>
    <error to="checked"/>
  </action>

  <action name="phones">
    <hive xmlns="uri:oozie:hive-action:1.0">
      <script>phones.hql</script>
      <param>input=${delivery}</param>
      <param>output=${findings}/phones</param>
    </hive>
    <ok to="checked"/>
    <error to="checked"/>
  </action>

  <join name="checked" to="any-error"/>

  <decision name="any-error">
    <switch>
      <case to="mail-report">${empty wf:lastErrorNode()}</case>
      <default to="mail-failure"/>
    </switch>
  </decision>

  <action name="mail-report">
    <email xmlns="uri:oozie:email-action:0.2">
      <to>${mailTo}</to>
      <subject>The places of ${day} are checked</subject>
      <body>Places: ${wf:actionData('survey')['places']}
Middle: ${wf:actionData('survey')['latitude']}, ${wf:actionData('survey')['longitude']}
Duplicates: ${hadoop:counters('duplicates')[RECORDS][REDUCE_OUT]}</body>
    </email>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <action name="mail-failure">
    <email xmlns="uri:oozie:email-action:0.2">
      <to>${mailTo}</to>
      <subject>The places of ${day} failed at ${wf:lastErrorNode()}</subject>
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

  <sla:info xmlns:sla="uri:oozie:sla:0.2">
    <sla:nominal-time>${due}</sla:nominal-time>
    <sla:should-end>${2 * HOURS}</sla:should-end>
    <sla:alert-events>end_miss</sla:alert-events>
    <sla:alert-contact>${mailTo}</sla:alert-contact>
  </sla:info>
</workflow-app>
