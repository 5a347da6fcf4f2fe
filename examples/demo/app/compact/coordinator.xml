<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="compact-logs"
                 frequency="${coord:days(1)}" start="${firstDay}" end="${end}" timezone="UTC">
  <controls>
    <concurrency>3</concurrency>
  </controls>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>day</name><value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
