<?xml version="1.0" encoding="UTF-8"?>
<!-- Each day at 06:00 in Paris, waits up to an hour for that day's orders, and then counts them. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="wait-for-file"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="Europe/Paris">
  <controls>
    <timeout>60</timeout>
  </controls>

  <datasets>
    <dataset name="orders" frequency="${coord:days(1)}" initial-instance="2025-01-01T00:00Z" timezone="UTC">
      <uri-template>${data}/${YEAR}-${MONTH}-${DAY}</uri-template>
      <done-flag>orders.csv</done-flag>
    </dataset>
  </datasets>

  <input-events>
    <data-in name="today" dataset="orders">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property>
          <name>input</name>
          <value>${coord:dataIn('today')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
