#!/usr/bin/env bash
# Usage: work.sh WHAT. Stands for work that takes a moment.
set -euo pipefail
echo "$(date -u '+%F %T') INFO  $1"
sleep "0.$((RANDOM % 8 + 2))"
echo "$(date -u '+%F %T') INFO  Done"
