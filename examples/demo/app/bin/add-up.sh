#!/usr/bin/env bash
# Usage: add-up.sh FOLDER,FOLDER... FILE. Totals the orders by region.
set -euo pipefail
IFS=, read -ra folders <<<"$1"
sleep "1.$((RANDOM % 10))"
awk -F, '{ total[$2] += $3 } END { for (region in total) print region "," total[region] }' \
    "${folders[@]/%//orders.csv}" | sort | tee "$2"
