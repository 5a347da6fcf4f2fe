<?xml version="1.0" encoding="UTF-8"?>
<!-- Publishes each day's totals, as soon as they are there. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="publish"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="Europe/Amsterdam">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="day" dataset="totals">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>${home}/app/publish</app-path>
      <configuration>
        <property>
          <name>totals</name>
          <value>${coord:dataIn('day')}</value>
        </property>
        <property>
          <name>localDay</name>
          <value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
