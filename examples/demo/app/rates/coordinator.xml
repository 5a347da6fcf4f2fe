<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="exchange-rates"
                 frequency="${coord:days(1)}" start="${firstDay}" end="${end}" timezone="UTC">
  <controls>
    <timeout>0</timeout>
    <concurrency>3</concurrency>
  </controls>

  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="rates" dataset="bank-rates">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>input</name><value>${coord:dataIn('rates')}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
