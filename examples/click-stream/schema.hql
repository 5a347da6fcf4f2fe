DROP DATABASE IF EXISTS ${database} CASCADE;
CREATE DATABASE ${database};

-- The day is that of Amsterdam. The hour stays in UTC, since the local 02:00 comes twice in October.
CREATE EXTERNAL TABLE ${database}.clicks (clicked_at STRING, visitor STRING, page STRING)
PARTITIONED BY (local_day STRING, utc_hour STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
LOCATION '${clicks}';
