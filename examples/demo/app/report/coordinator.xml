<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="sales-report"
                 frequency="${coord:hours(6)}" start="${firstReport}" end="${end}" timezone="UTC">
  <controls>
    <timeout>${coord:hours(24)}</timeout>
    <concurrency>2</concurrency>
  </controls>

  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="orders" dataset="clean-orders">
      <start-instance>${coord:current(-5)}</start-instance>
      <end-instance>${coord:current(0)}</end-instance>
    </data-in>
  </input-events>

  <output-events>
    <data-out name="output" dataset="sales-reports">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>input</name><value>${coord:dataIn('orders')}</value></property>
        <property><name>output</name><value>${coord:dataOut('output')}</value></property>
      </configuration>
    </workflow>
    <sla:info xmlns:sla="uri:oozie:sla:0.2">
      <sla:nominal-time>${coord:nominalTime()}</sla:nominal-time>
      <sla:should-end>${20 * HOURS}</sla:should-end>
    </sla:info>
  </action>
</coordinator-app>
