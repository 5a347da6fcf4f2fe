INSERT OVERWRITE DIRECTORY '${totals}'
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
SELECT page, count(*), count(DISTINCT visitor)
FROM ${database}.clicks
WHERE local_day = '${day}'
GROUP BY page;
