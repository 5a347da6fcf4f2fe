<?xml version="1.0" encoding="UTF-8"?>
<!-- Validates each day's delivery, as soon as it is accepted. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="validate"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="today" dataset="accepted">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>${home}/app/validate</app-path>
      <configuration>
        <property>
          <name>delivery</name>
          <value>${coord:dataIn('today')}</value>
        </property>
        <property>
          <name>findings</name>
          <value>${home}/findings/${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>due</name>
          <value>${coord:nominalTime()}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
