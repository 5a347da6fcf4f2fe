CREATE DATABASE IF NOT EXISTS ${database};
USE ${database};

-- A line that does not match, such as one of a stack trace, is a row of NULLs.
DROP TABLE IF EXISTS entries;
CREATE EXTERNAL TABLE entries (log_day STRING, level STRING, service STRING)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe'
WITH SERDEPROPERTIES ('input.regex' = '(\\d{4}-\\d\\d-\\d\\d) \\S+ ([A-Z]+) +\\[(\\w+)\\] .*')
LOCATION '${logs}';

DROP TABLE IF EXISTS levels;
CREATE TABLE levels
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
LOCATION '${report}'
AS SELECT log_day, service, level, count(*) AS entries
FROM entries
WHERE level IN ('INFO', 'WARN', 'ERROR')
GROUP BY log_day, service, level;
