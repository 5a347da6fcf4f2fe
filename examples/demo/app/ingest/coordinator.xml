<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="orders-ingest"
                 frequency="${coord:hours(1)}" start="${firstHour}" end="${end}" timezone="UTC">
  <controls>
    <concurrency>6</concurrency>
  </controls>

  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <output-events>
    <data-out name="output" dataset="raw-orders">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>hour</name><value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd-HH')}</value></property>
        <property><name>output</name><value>${coord:dataOut('output')}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
