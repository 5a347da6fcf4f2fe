#!/usr/bin/env bash
# Usage: fetch.sh SOURCE FILE. Invents an hour's orders. The file SOURCE.down or SOURCE.noisy makes one attempt fail.
set -euo pipefail
log() { echo "$(date -u '+%F %T') $*" >&2; }

log "INFO  Connecting to shop-db.example.org:5432 as $USER"
sleep "0.$((RANDOM % 7 + 2))"
if [[ -e $1.noisy ]]; then
    rm "$1.noisy"
    log "WARN  This replica is slow, so the driver traces every packet to stdout"
    seq -f 'TRACE <=BE DataRow(len=48), packet %g' 2000
    exit
elif [[ -e $1.down ]]; then
    rm "$1.down"
    log "WARN  The pool has no free connection; asking the server for another"
    log "ERROR Cannot fetch the orders of ${1##*/}"
    cat >&2 <<'END'
org.postgresql.util.PSQLException: FATAL: remaining connection slots are reserved for superuser connections
	at org.postgresql.core.v3.ConnectionFactoryImpl.doAuthentication(ConnectionFactoryImpl.java:693)
	at org.postgresql.jdbc.PgConnection.<init>(PgConnection.java:263)
	at java.sql/java.sql.DriverManager.getConnection(DriverManager.java:681)
	at org.example.orders.Fetch.main(Fetch.java:41)
END
    exit 1
fi
regions=(europe americas asia) count=$((RANDOM % 400 + 200))
for ((order = 0; order < count; order++)); do
    echo "$((RANDOM % 5000)),${regions[RANDOM % 3]},$((RANDOM % 180 + 5))"
done >"$2"
[[ ! -e $1.csv ]] || cat "$1.csv" >>"$2"
log "INFO  Wrote $count orders to $2"
echo "orders=$count"
