//! What `howdah check` says of folders.

use std::fs;

use expect_test::expect;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::settings::Settings;

use super::*;

const SOUND: &str =
    "<workflow-app xmlns='uri:oozie:workflow:1.0' name='é'>\n<start to='end'/><end name='end'/></workflow-app>";

fn check_path(path: PathBuf, definitions: &[(String, String)]) -> Report {
    check(&[path], definitions, &Site { properties: Configuration::new(), settings: Settings::default() })
}

fn folder_of(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn check_folder(files: &[(&str, &[u8])]) -> Report {
    check_path(folder_of(files).path().into(), &[])
}

/// What is printed for a folder, without its own name.
fn printed(files: &[(&str, &str)], definitions: &[&str]) -> String {
    let folder = folder_of(&files.iter().map(|(name, text)| (*name, text.as_bytes())).collect::<Vec<_>>());
    let definitions: Vec<_> = definitions.iter().map(|text| parse_definition(text).unwrap()).collect();
    check_path(folder.path().into(), &definitions).text().replace(&format!("{}/", folder.path().display()), "")
}

fn codes(report: &Report) -> Vec<(&str, Vec<Code>)> {
    let codes = |file: &report::Checked| file.findings.iter().map(|finding| finding.diagnostic.code).collect();
    report.files.iter().map(|file| (file.file.rsplit('/').next().unwrap(), codes(file))).collect()
}

#[test]
fn a_folder_is_searched_for_definitions_and_their_properties() {
    let broken = SOUND.replace("to='end'", "to='ned'");
    let reports = check_folder(&[
        (
            "a/config-default.xml",
            b"<configuration><property><name>KB</name><value>1</value></property></configuration>",
        ),
        ("a/hive-site.xml", b"<configuration/>"),
        ("a/job.properties", b"home=C:\\users"),
        ("a/workflow.xml", SOUND.as_bytes()),
        ("b/cut.xml", b"<bundle-app>"),
        ("b/daily.xml", broken.as_bytes()),
        (".git/workflow.xml", b""),
    ]);
    let wanted = [
        ("config-default.xml", vec![Code::E0803]),
        ("job.properties", vec![Code::E0302]),
        ("workflow.xml", vec![]),
        ("cut.xml", vec![Code::E0701]),
        ("daily.xml", vec![Code::E0708]),
    ];
    assert_eq!(codes(&reports), wanted);
    assert!(reports.text().ends_with("\n5 files checked: 4 errors, 0 warnings\n"));
    assert_eq!(reports.json()["files"][4]["diagnostics"][0]["line"], 2);
}

#[test]
fn files_are_accepted_as_editors_save_them() {
    let windows = format!("\u{feff}{}", SOUND.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1: Vec<u8> = SOUND.chars().map(|character| character as u8).collect();
    let reports = check_folder(&[("1.xml", windows.as_bytes()), ("2.XML", &utf_16), ("3.xml", &latin_1)]);
    assert_eq!(codes(&reports), [("1.xml", vec![]), ("2.XML", vec![]), ("3.xml", vec![Code::W0001])]);
    assert!(reports.is_accepted());
}

#[test]
fn a_coordinator_or_bundle_that_fits_its_schema_gets_warnings() {
    let coordinator = |calendar: &str| {
        format!(
            "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' {calendar} end='${{end}}' \
             timezone='Europe/Paris'><action><workflow><app-path>${{app}}</app-path></workflow></action>\
             </coordinator-app>"
        )
    };
    let bundle = "<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'><coordinator name='c' critical='true'>\
                  <app-path>${bundle:cnof('app')}</app-path></coordinator></bundle-app>";
    let reports = check_folder(&[
        ("1.xml", coordinator("frequency='${every}' start='${start}'").as_bytes()),
        ("2.xml", coordinator("frequency='60' start='2025-02-30T00:00Z'").as_bytes()),
        ("3.xml", coordinator("frequency='0 6 * * 1-5' start='${start}'").as_bytes()),
        ("4.xml", coordinator("frequency='1440' start='${start}'").as_bytes()),
        ("5.xml", bundle.as_bytes()),
    ]);
    let (found, surprise) = (codes(&reports).into_iter().map(|(_, codes)| codes), Code::W0002);
    let wanted = [vec![], vec![Code::E1003], vec![surprise; 2], vec![surprise], vec![Code::E1310, surprise]];
    assert_eq!(Vec::from_iter(found), wanted);
    assert!(reports.is_accepted());
    assert!(reports.text().contains("warning: E1003 a submission will be refused: start: "));
}

#[test]
fn having_nothing_to_check_is_an_error() {
    assert_eq!(check_folder(&[("notes.txt", b"")]).files[0].findings[0].diagnostic.code, Code::E0307);
    assert_eq!(codes(&check_path("absent.xml".into(), &[])), [("absent.xml", vec![Code::E0710])]);
}

fn workflow(action: &str) -> String {
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:1.0' name='w'>\n\
         <global><resource-manager>rm</resource-manager><name-node>${{nameNode}}</name-node></global>\n\
         <start to='a'/><action name='a'>\n{action}\n<ok to='end'/><error to='end'/></action><end name='end'/>\
         </workflow-app>"
    )
}

const BUNDLE: &str = "<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'><coordinator name='daily'>\
    <app-path>${root}/daily</app-path><configuration><property><name>zone</name><value>BST</value></property>\
    </configuration></coordinator><coordinator name='far'><app-path>${root}/far/away</app-path></coordinator></bundle-app>";
const COORDINATOR: &str = "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='${coord:days(1)}'
    start='${start}' end='2031-01-01T00:00Z' timezone='${zone}'>
    <datasets><include>${root}/shared/datasets.xml</include></datasets>
    <input-events><data-in name='week' dataset='logs'><start-instance>${coord:current(-6)}</start-instance>\
    <end-instance>${coord:current(0)}</end-instance></data-in></input-events>
    <action><workflow><app-path>${root}/daily</app-path><configuration><property><name>input</name>\
    <value>${coord:dataIn('week')}</value></property></configuration></workflow></action></coordinator-app>";
const DATASETS: &str = "<datasets><dataset name='logs' frequency='${coord:days(1)}' timezone='UTC' \
    initial-instance='2030-01-01T00:00Z'><uri-template>/logs/${YEAR}${MONTH}${DAY}</uri-template></dataset></datasets>";

#[test]
fn a_job_is_followed_down_to_its_sub_workflows() {
    let parent = workflow(
        "<sub-workflow><app-path>${root}/load</app-path><propagate-configuration/><configuration><property>\
         <name>table</name><value>${input}</value></property></configuration></sub-workflow>",
    );
    let child = workflow(
        "<hive2 xmlns='uri:oozie:hive2-action:1.0'><jdbc-url>${jdbcURL}</jdbc-url>\n<script>load.hql</script>\n\
         <param>${table}${late eq 'y' ? reason : ''}</param><file>${root}/load/udf.jar#u.jar,/lib/x.jar</file></hive2>",
    );
    let job = "nameNode=hdfs://nn.invalid\nroot=${nameNode}/apps/sales\njdbcUrl=j\nlate=n\n\
               oozie.bundle.application.path=${root}/bundle.xml\n";
    let files = [
        ("sales/prod.properties", job),
        ("sales/log4j.properties", "a=\\u"),
        ("sales/bundle.xml", BUNDLE),
        ("sales/daily/coordinator.xml", COORDINATOR),
        ("sales/daily/workflow.xml", &parent),
        ("sales/shared/datasets.xml", DATASETS),
        ("sales/load/workflow.xml", &child),
        ("sales/load/load.hql", ""),
    ];
    expect![[r#"
        sales/daily/coordinator.xml:1:1: warning: W0002 the first slot gets 3 of the 7 instances that week names, since the dataset begins at 2030-01-01T00:00Z; move initial-instance back, or start the coordinator later
            1 | <coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='${coord:days(1)}'
              | for the job sales/prod.properties
        sales/daily/coordinator.xml:1:1: warning: W0002 the time zone BST is Bangladesh; write a full id, such as Europe/London
            1 | <coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='${coord:days(1)}'
              | for the job sales/prod.properties
        sales/load/workflow.xml:4:43: warning: W0002 nothing defines ${jdbcURL}, which action "a" needs; did you mean "jdbcUrl"?
            4 | <hive2 xmlns='uri:oozie:hive2-action:1.0'><jdbc-url>${jdbcURL}</jdbc-url>
              | for the job sales/prod.properties
        sales/load/workflow.xml:6:52: warning: W0002 the workflow's folder lacks udf.jar; add what is missing before the job runs
            6 | <param>${table}${late eq 'y' ? reason : ''}</param><file>${root}/load/udf.jar#u.jar,/lib/x.jar</file></hive2>
              | for the job sales/prod.properties

        Found: 2 workflows, 1 coordinator, 1 bundle, 1 job
        Workers need: beeline (1 action)
        Named by a job, and not among these files:
          hdfs://nn.invalid/apps/sales/far/away/coordinator.xml
        5 files checked: 0 errors, 4 warnings
    "#]].assert_eq(&printed(&files, &["start=2030-01-03T00:00Z"]));
    let without_start = printed(&files, &[]);
    assert!(
        without_start.contains("a submission will be refused: start: variable [start] cannot be"),
        "{without_start}"
    );
}

#[test]
fn a_workflow_that_calls_itself_is_followed_once() {
    let own = workflow("<sub-workflow><app-path>${wf:appPath()}</app-path><propagate-configuration/></sub-workflow>");
    let text = printed(&[("a/job.properties", "nameNode=n"), ("a/workflow.xml", &own)], &[]);
    assert_eq!(text, "Found: 1 workflow, 1 job\n2 files checked: 0 errors, 0 warnings\n");
}

#[test]
fn a_job_that_has_its_own_cron_zone_is_not_told_to_set_it() {
    let cron = "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='0 6 * * *' timezone='Asia/Tokyo' \
                start='2030-01-01T00:00Z' end='2031-01-01T00:00Z'><action><workflow><app-path>/w</app-path></workflow>\
                </action></coordinator-app>";
    let warns =
        |job| printed(&[("job.properties", job), ("coordinator.xml", cron)], &[]).matches("cron follows").count();
    assert_eq!((warns("a=b"), warns("howdah.cron.timezone=job")), (1, 0));
}

#[test]
fn a_quoted_line_shows_no_secret() {
    let shell =
        |inside: &str| workflow(&format!("<shell xmlns='uri:oozie:shell-action:1.0'><exec>x</exec>{inside}</shell>"));
    let sound = shell("<env-var>PASSWORD=hunter2x</env-var>\n\n\n<env-var>A=${a-b} hunter2x</env-var>");
    let broken =
        shell("<configuration><property><name>db.password</name>\n<value>abc</valu></property></configuration>");
    let text = printed(&[("1.xml", &sound), ("2.xml", &broken)], &[]);
    assert!(text.contains("| <env-var>A=${a-b} **MASKED**") && text.contains("2.xml:5:"), "{text}");
    assert!(!text.contains("hunter2x") && !text.contains("abc"), "{text}");
}
