<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- These addresses are the lab's defaults. `run` passes the real ones. -->
  <property>
    <name>nameNode</name>
    <value>hdfs://127.0.0.1:18000</value>
  </property>
  <property>
    <name>resourceManager</name>
    <value>127.0.0.1:18010</value>
  </property>
  <property>
    <name>databaseUrl</name>
    <value>jdbc:postgresql://127.0.0.1:18040/postgres</value>
  </property>
  <property>
    <name>databaseUser</name>
    <value>lab</value>
  </property>

  <property>
    <name>name</name>
    <value>log_report</value>
  </property>
  <property>
    <name>home</name>
    <value>${nameNode}/user/${user.name}/${name}</value>
  </property>
  <property>
    <name>oozie.coord.application.path</name>
    <value>${home}/app</value>
  </property>
  <property>
    <name>oozie.use.system.libpath</name>
    <value>true</value>
  </property>

  <property>
    <name>start</name>
    <value>2025-03-15T00:00Z</value>
  </property>
  <property>
    <name>end</name>
    <value>2025-03-16T00:00Z</value>
  </property>
</configuration>
