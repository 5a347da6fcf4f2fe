#!/usr/bin/env bash
# Usage: fetch-rate.sh URL DAY CURRENCY
# Asks the exchange-rate service what a dollar was worth, and prints it for <capture-output/>.
set -euo pipefail

reply=$(curl --fail --silent --show-error --max-time 60 "$1/$2/$3.json")
rate=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["rate"])' <<<"$reply")
echo "rate=$rate"
