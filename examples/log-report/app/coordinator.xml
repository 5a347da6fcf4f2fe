<?xml version="1.0" encoding="UTF-8"?>
<!-- Each midnight, reports on the day that has just ended. 1440 minutes is a day only where clocks never change. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="log-report"
                 frequency="1440" start="${start}" end="${end}" timezone="UTC">
  <action>
    <workflow>
      <app-path>${home}/app</app-path>
      <configuration>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'DAY'), 'yyyy-MM-dd')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
