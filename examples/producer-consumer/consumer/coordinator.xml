<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="consumer"
                 frequency="${coord:hours(2)}" start="${start}" end="${end}" timezone="UTC">
  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="hours" dataset="readings">
      <start-instance>${coord:current(0)}</start-instance>
      <end-instance>${coord:current(1)}</end-instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property>
          <name>inputs</name>
          <value>${coord:dataIn('hours')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
