<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="orders-clean"
                 frequency="${coord:hours(1)}" start="${firstHour}" end="${end}" timezone="UTC">
  <controls>
    <timeout>${coord:hours(12)}</timeout>
    <concurrency>6</concurrency>
  </controls>

  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="orders" dataset="raw-orders">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <output-events>
    <data-out name="output" dataset="clean-orders">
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
  </action>
</coordinator-app>
