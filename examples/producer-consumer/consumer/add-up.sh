#!/bin/sh
# Usage: add-up.sh FOLDER,FOLDER...
set -euf
total=0
IFS=,
for folder in $1; do
  total=$((total + $(cat "$folder/reading")))
done
echo "total=$total"
