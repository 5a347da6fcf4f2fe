# shellcheck shell=bash
# Sourced by the `run` command of each example that needs the lab. It leaves the shell in that example's folder.
#
#   HOWDAH    the binary; by default `howdah`, on PATH
#   RUN_NAME  names the run's folders, tables and mailbox; by default the example's name, with _ for -
set -euo pipefail

fail() {
  echo "$0: $*" >&2
  exit 2
}

howdah=$(command -v "${HOWDAH:-howdah}") || fail "put howdah on PATH, or set HOWDAH to its path"
howdah=$(realpath "$howdah")
cd "$(dirname "$0")"
if [[ -z ${LAB_NAMENODE:-} ]]; then
  exports=$(../../tests/lab/lab env)
  eval "$exports"
fi

name=${RUN_NAME:-$(basename "$PWD" | tr - _)}
[[ $name =~ ^[a-z][a-z0-9_]{0,39}$ ]] || fail "RUN_NAME names tables: use up to 40 of a-z, 0-9 and _, a letter first"
user=alice

scratch=$(mktemp -d)
clean_up() {
  # A background command may have ended already.
  jobs -p | xargs -r kill 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# What `deploy` uploads. A command adds to it what must not be committed, such as jars and passwords.
stage=$scratch/stage
mkdir "$stage"
cp -R app data "$stage"

cat >"$scratch/oozie-site.xml" <<EOF
<configuration>
  <property><name>oozie.email.smtp.host</name><value>${LAB_SMTP%:*}</value></property>
  <property><name>oozie.email.smtp.port</name><value>${LAB_SMTP#*:}</value></property>
  <property><name>oozie.email.from.address</name><value>howdah@example.org</value></property>
  <!-- Without this, retry-max does not apply to a tool that exits with an error. -->
  <property>
    <name>oozie.service.LiteWorkflowStoreService.user.retry.error.code.ext</name><value>ALL</value>
  </property>
</configuration>
EOF

# fs ARGUMENT...: `hadoop fs`, as the job's user.
fs() {
  HADOOP_USER_NAME=$user hadoop --loglevel ERROR fs "$@"
}

# deploy FOLDER [OTHER...]: removes what an earlier run left in these folders, and uploads to the first.
deploy() {
  echo "Deploying to $1" >&2
  fs -rm -r -f -skipTrash "$@" >/dev/null
  fs -put -d "$stage" "$1"
}

# sql STATEMENTS: runs them on the lab's PostgreSQL.
sql() {
  PGPASSWORD=$LAB_POSTGRES_PASSWORD PGOPTIONS=--client-min-messages=warning \
    psql -Xq -v ON_ERROR_STOP=1 -U "$LAB_POSTGRES_USER" -d "${LAB_POSTGRES_JDBC#jdbc:}" -c "$1"
}

# For Sqoop's --password-file, which would take a line ending as part of the password.
stage_database_password() {
  printf %s "$LAB_POSTGRES_PASSWORD" >"$stage/database.password"
}

# run_job FILE [FLAG...]: runs a job to its end, with the lab's addresses over those in the file.
run_job() {
  "$howdah" run "$1" --oozie-site "$scratch/oozie-site.xml" -D "user.name=$user" -D "name=$name" \
    -D "nameNode=$LAB_NAMENODE" -D "resourceManager=$LAB_RESOURCEMANAGER" "${@:2}"
}

PRINT_MAIL='
import email, email.policy, sys
mail = email.message_from_binary_file(sys.stdin.buffer, policy=email.policy.default)
print("Subject:", mail["Subject"])
print(mail.get_content().strip())'

# Prints the mail of this run, oldest first.
show_mail() {
  local file
  find "$LAB_MAILDIR/new" -type f -newer "$scratch/oozie-site.xml" | sort | while read -r file; do
    if grep -q "^X-RcptTo: $name@" "$file"; then
      echo
      python3 -c "$PRINT_MAIL" <"$file"
    fi
  done
}
