CREATE DATABASE IF NOT EXISTS ${database};
USE ${database};

-- Hive owns the files of alerts, which go with it. Those of readings stay.
DROP TABLE IF EXISTS alerts;
DROP TABLE IF EXISTS readings;
