#!/usr/bin/env bash
# Usage: reconcile.sh FILE. Prints, as a property, how far its debits are from its credits.
set -euo pipefail
echo "INFO  Reading $1" >&2
sleep "$((RANDOM % 2 + 1)).$((RANDOM % 10))"
if [[ ! -e $1 ]]; then
    echo "ERROR The region has not exported its ledger: $1 does not exist" >&2
    exit 1
fi
awk -F, '{ gap += $1 - $2 } END { print "entries=" NR; print "gap=" gap }' "$1"
