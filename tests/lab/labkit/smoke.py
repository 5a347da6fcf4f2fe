"""One small real job for each client, with its output, its YARN tag and its printed id checked."""

import mailbox
import re
import smtplib
import time
import uuid
from collections.abc import Callable

from .settings import DATA, LOGS, TMP, LabError, port
from .trial import Trial, expect

TEXT = "ant bee\nbee cat bee\n"
COUNTS = ["ant\t1", "bee\t3", "cat\t1"]


def permissions(trial: Trial) -> None:
    trial.sh("HADOOP_USER_NAME=alice hadoop fs -touchz /user/$USER/$ID", status=1)
    expect("Permission denied" in trial.printed, True, "whether HDFS denied permission")
    trial.sh("HADOOP_PROXY_USER=alice hadoop --config $HADOOP_CONF_DIR fs -touchz $WORK")
    expect(trial.sh("hdfs dfs -stat %u $WORK"), ["alice"])


def java_class(trial: Trial) -> None:
    (TMP / trial.id / "Who.java").write_text(
        "public class Who { public static void main(String[] words) throws Exception {\n"
        "  String user = org.apache.hadoop.security.UserGroupInformation.getCurrentUser()\n"
        "      .getUserName();\n"
        '  System.out.println(user + System.getProperty("a") + System.getProperty("b"));\n'
        "  System.exit(words.length);\n"
        "} }\n"
    )
    trial.sh('javac -proc:none -cp "$(hadoop classpath)" Who.java')
    given = "HADOOP_CLASSPATH=. HADOOP_OPTS=-Da=1 HADOOP_CLIENT_OPTS=-Db=2 HADOOP_USER_NAME=alice"
    expect(trial.sh(f"{given} hadoop Who 'a b' c '*'", status=3), ["alice12"])


def wordcount(trial: Trial) -> None:
    trial.sh("hadoop fs -mkdir $WORK; hadoop fs -chown alice $WORK")
    trial.put(TEXT)
    trial.sh(
        "HADOOP_PROXY_USER=alice hadoop jar $LAB_EXAMPLES_JAR wordcount"
        " -Dmapreduce.job.tags=$ID -Dmapreduce.job.queuename=etl $WORK/in $WORK/out"
    )
    expect(trial.output(), COUNTS)
    application = trial.tagged_application("alice")
    job = trial.sh(f"mapred job -status {application.replace('application', 'job')}")
    expect("Job state: SUCCEEDED" in job, True, "whether `mapred job` saw it succeed")


def streaming(trial: Trial) -> None:
    trial.put(TEXT)
    trial.sh(
        "mapred streaming -Dmapreduce.job.tags=$ID -input $WORK/in -output $WORK/out"
        " -mapper 'tr a-z A-Z' -numReduceTasks 0"
    )
    expect([line.strip() for line in trial.output()], TEXT.upper().splitlines())
    trial.tagged_application()


def kill_by_tag(trial: Trial) -> None:
    trial.put(TEXT)
    trial.sh(
        "mapred streaming -Dmapreduce.job.tags=$ID -input $WORK/in -output $WORK/out"
        " -mapper 'sleep 300' -numReduceTasks 0 -background"
    )
    application = trial.tagged_application()
    listed = "\n".join(trial.sh("yarn application -list -appTags $ID"))
    expect(re.findall(r"^application_\S+", listed, re.MULTILINE), [application])
    trial.sh(f"yarn application -kill {application}")
    report = trial.sh(f"yarn application -status {application}")
    expect("\tFinal-State : KILLED" in report, True, "whether it was killed")


def hive_script(client: str) -> Callable[[Trial], None]:
    def check(trial: Trial) -> None:
        (TMP / trial.id / "script.sql").write_text(
            f"create table {trial.id} (word string, n int) stored as orc;\n"
            f"insert into {trial.id} values ('ant', 1), ('bee', 3), ('cat', 1);\n"
            f"select word, n from {trial.id};\ndrop table {trial.id};\n"
        )
        lines = trial.sh(f"{client} --hiveconf mapreduce.job.tags=$ID -f script.sql")
        expect([line for line in lines if "\t" in line], COUNTS)
        trial.tagged_application()

    return check


def pig(trial: Trial) -> None:
    trial.put("ant\nbee\nbee\ncat\nbee\n")
    (TMP / trial.id / "script.pig").write_text(
        "words = load '$work/in' as (word:chararray);\n"
        "counts = foreach (group words by word) generate group, COUNT(words);\n"
        "store counts into '$work/out';\n"
    )
    trial.sh("pig -Dmapreduce.job.tags=$ID -x mapreduce -param work=$WORK -file script.pig")
    expect(trial.output(), COUNTS)
    trial.tagged_application()


SQOOP_OPTIONS = (
    "-Dmapreduce.job.tags=$ID --connect $LAB_POSTGRES_JDBC --username $LAB_POSTGRES_USER"
    " --password $LAB_POSTGRES_PASSWORD --table $ID -m 1 --fields-terminated-by '\\t'"
)
PSQL = "psql -XqAt -F $'\\t' $LAB_POSTGRES_URL -c"


def sqoop_export(trial: Trial) -> None:
    trial.put("\n".join(COUNTS))
    trial.sh(f'{PSQL} "create table $ID (word text, n int)"')
    trial.sh(f"sqoop export {SQOOP_OPTIONS} --export-dir $WORK/in")
    expect(trial.sh(f'{PSQL} "select * from $ID order by word" -c "drop table $ID"'), COUNTS)
    trial.tagged_application()


def sqoop_import(trial: Trial) -> None:
    rows = "(values ('ant', 1), ('bee', 3), ('cat', 1)) as counts (word, n)"
    trial.sh(f'{PSQL} "create table $ID as select * from {rows}"')
    trial.sh(f'sqoop import {SQOOP_OPTIONS} --target-dir $WORK/out; {PSQL} "drop table $ID"')
    expect(trial.output(), COUNTS)
    trial.tagged_application()


def spark(master: str) -> Callable[[Trial], None]:
    def check(trial: Trial) -> None:
        trial.put(TEXT)
        (TMP / trial.id / "count.py").write_text(
            "import operator, sys, pyspark\n"
            "with pyspark.SparkContext() as spark:\n"
            "    words = spark.textFile(sys.argv[1] + '/in', 1).flatMap(str.split)\n"
            "    counts = words.map(lambda word: (word, 1)).reduceByKey(operator.add)\n"
            "    counts.map(lambda pair: '%s\\t%d' % pair).saveAsTextFile(sys.argv[1] + '/out')\n"
            "print('the driver has finished')\n"
        )
        trial.sh(f"spark-submit --master {master} --conf spark.yarn.tags=$ID count.py $WORK")
        expect(trial.output(), COUNTS)
        if "yarn" in master:
            application = trial.tagged_application()
            if "cluster" in master:
                # The logs reach HDFS a moment after the application ends.
                logs = f"yarn logs -applicationId {application} -log_files stdout"
                trial.sh(f"until {logs} | grep 'the driver has finished'; do :; done")

    return check


def distcp(store: str) -> Callable[[Trial], None]:
    def check(trial: Trial) -> None:
        trial.put(TEXT)
        trial.sh(f"hadoop distcp -Dmapreduce.job.tags=$ID $LAB_NAMENODE$WORK/in {store}/$ID")
        expect(trial.sh(f"hadoop fs -cat {store}/$ID/data"), TEXT.splitlines())
        trial.tagged_application()

    return check


def mail(trial: Trial) -> None:
    with smtplib.SMTP("127.0.0.1", port("SMTP"), local_hostname="localhost") as server:
        server.sendmail("lab@howdah.test", "alice@howdah.test", f"Subject: {trial.id}\r\n\r\nHi")
    box = mailbox.Maildir(DATA / "mail", create=False)
    expect([one["X-RcptTo"] for one in box if one["Subject"] == trial.id], ["alice@howdah.test"])


def kerberos(trial: Trial) -> None:
    setting = "export KRB5_CONFIG=$LAB_KERBEROS_KRB5_CONFIG KRB5CCNAME=FILE:$PWD/ticket"
    fs = "hadoop --config $LAB_KERBEROS_CONF_DIR fs"
    trial.sh(f"{setting}; {fs} -ls /", status=1)
    expect("cannot authenticate" in trial.printed, True, "whether HDFS asked for a ticket")
    lines = trial.sh(
        f"{setting}; kinit -kt $LAB_KERBEROS_KEYTABS/hdfs.keytab hdfs/localhost;"
        f"{fs} -mkdir -p $WORK; {fs} -chown alice $WORK;"
        "kinit -kt $LAB_KERBEROS_KEYTABS/howdah.keytab howdah; export HADOOP_PROXY_USER=alice;"
        f"echo ant | {fs} -put - $WORK/data; {fs} -cat $WORK/data; {fs} -stat %u $WORK/data"
    )
    expect(lines, ["ant", "alice"])


def name_service(trial: Trial) -> None:
    fs = "hadoop --config $LAB_HA_CONF_DIR fs"
    script = f"{fs} -mkdir -p $WORK; echo ant | {fs} -put - $WORK/data; {fs} -cat $WORK/data"
    expect(trial.sh(script), ["ant"])


CHECKS: list[tuple[str, str, Callable[[Trial], None]]] = [
    ("hadoop", "permissions", permissions),
    ("hadoop", "java-class", java_class),
    ("hadoop", "wordcount", wordcount),
    ("hadoop", "streaming", streaming),
    ("hadoop", "kill-by-tag", kill_by_tag),
    ("hive", "hive", hive_script("hive")),
    ("hive", "beeline", hive_script(
        "beeline -u $LAB_HIVE_JDBC -n $USER --outputformat=tsv2 --showHeader=false")),
    ("pig", "group-by", pig),
    ("sqoop", "export", sqoop_export),
    ("sqoop", "import", sqoop_import),
    ("spark", "local", spark("local")),
    ("spark", "yarn-client", spark("yarn --deploy-mode client")),
    ("spark", "yarn-cluster", spark("yarn --deploy-mode cluster")),
    ("s3", "distcp", distcp("$LAB_S3")),
    ("azure", "distcp", distcp("$LAB_AZURE")),
    ("smtp", "mail", mail),
    ("ha", "name-service", name_service),
    ("kerberos", "proxy-user", kerberos),
]  # fmt: skip


def run(parts: list[str]) -> bool:
    passed = failed = 0
    for part, name, check in (entry for entry in CHECKS if entry[0] in parts):
        trial = Trial(f"smoke_{uuid.uuid4().hex[:8]}")
        (TMP / trial.id).mkdir()
        log = LOGS / f"smoke-{part}-{name}.log"
        started = time.monotonic()
        try:
            check(trial)
            verdict, passed = "ok", passed + 1
        except (LabError, OSError) as error:
            verdict, failed = f"FAILED: {error}; see {log}", failed + 1
        log.write_text(trial.printed)
        print(f"{part:9} {name:13} {time.monotonic() - started:5.1f} s  {verdict}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return not failed
