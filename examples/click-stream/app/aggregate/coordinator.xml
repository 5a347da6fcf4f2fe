<?xml version="1.0" encoding="UTF-8"?>
<!-- At local midnight, adds up the day that has ended, once its 23, 24 or 25 hours are in Hive. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="aggregate"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="Europe/Amsterdam">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="hours" dataset="partitions">
      <start-instance>${coord:current(-coord:hoursInDay(-1))}</start-instance>
      <end-instance>${coord:current(-1)}</end-instance>
    </data-in>
  </input-events>

  <output-events>
    <data-out name="day" dataset="totals">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>${home}/app/aggregate</app-path>
      <configuration>
        <property>
          <name>totals</name>
          <value>${coord:dataOut('day')}</value>
        </property>
        <property>
          <name>localDay</name>
          <value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
