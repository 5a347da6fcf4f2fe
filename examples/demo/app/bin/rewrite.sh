#!/usr/bin/env bash
# Usage: rewrite.sh COUNT. Reports on one partition a second.
set -euo pipefail
for ((partition = 1; partition <= $1; partition++)); do
    echo "$(date -u '+%F %T') INFO  Rewrote partition $partition of $1: $((RANDOM * 9 + 40000)) sessions"
    if ((partition % 7 == 1)); then
        echo "$(date -u '+%F %T') WARN  Partition $partition has $((RANDOM % 40 + 2)) sessions with no user" >&2
    fi
    sleep 1
done
