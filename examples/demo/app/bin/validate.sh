#!/usr/bin/env bash
# Usage: validate.sh FILE. Fails if an order's amount is no number.
set -euo pipefail
sleep "0.$((RANDOM % 4 + 1))"
awk -F, '
    $3 !~ /^[0-9]+$/ { printf "ERROR %s:%d: the amount \"%s\" is not a number\n", FILENAME, NR, $3 >"/dev/stderr"; bad++ }
    END {
        printf "Checked %d orders\n", NR
        if (bad) { printf "ERROR %d of %d orders are invalid, and none may be\n", bad, NR >"/dev/stderr"; exit 2 }
    }' "$1"
