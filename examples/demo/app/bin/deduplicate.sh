#!/usr/bin/env bash
# Usage: deduplicate.sh FROM TO. Prints its counts as properties.
set -euo pipefail
sleep "0.$((RANDOM % 6 + 1))"
sort -t, -k1,1n -u "$1" >"$2"
echo "read=$(wc -l <"$1")"
echo "kept=$(wc -l <"$2")"
