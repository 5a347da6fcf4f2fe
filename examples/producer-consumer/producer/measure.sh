#!/bin/sh
# Usage: measure.sh FOLDER HOUR. Makes up a reading, and writes the flag last so that nobody reads half of it.
set -eu
mkdir -p "$1"
echo $((100 + $2)) >"$1/reading"
touch "$1/_SUCCESS"
echo "wrote $1"
