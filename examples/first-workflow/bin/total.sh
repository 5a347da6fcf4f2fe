#!/bin/sh
# total.sh FILE DAY: adds up one day's amounts.
# What goes to stdout is captured as properties, so messages go to stderr.
set -eu
file=$1 day=$2 rows=0 total=0

echo "Reading $file for $day" >&2
while IFS=, read -r row_day amount _; do
  if [ "$row_day" = "$day" ]; then
    rows=$((rows + 1))
    total=$((total + amount))
  fi
done <"$file"

echo "rows=$rows"
echo "total=$total"
