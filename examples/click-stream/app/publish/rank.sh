#!/usr/bin/env bash
# Usage: rank.sh FOLDER FILE
# Merges Hive's output into one CSV file with a heading, the most clicked page first.
set -euo pipefail

echo page,clicks,visitors >ranked.csv
hadoop fs -cat "$1/[0-9]*" | sort -t, -k2,2nr -k1,1 >>ranked.csv
hadoop fs -put -f ranked.csv "$2"
