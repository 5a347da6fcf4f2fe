//! A test's application on the lab's HDFS, which runs as `alice`.

use crate::harness::{Api, Job, Process, Scratch, definitions, lab};

pub struct Application {
    pub scratch: Scratch,
    /// Unique, and so fit to name a table too.
    pub name: String,
    /// Its folder on HDFS, without the name node. The workflow knows it as `${home}`.
    pub home: String,
}

impl Application {
    pub fn new() -> Self {
        let name = lab::unique_name();
        Self { scratch: Scratch::on_lab(), home: format!("/user/alice/{name}"), name }
    }

    pub fn write(&self, name: &str, content: &str) {
        self.scratch.write(&format!("app/{name}"), content);
    }

    /// Compiles one class of the default package into `lib/`.
    pub fn class(&self, name: &str, source: &str) {
        self.scratch.write(&format!("{name}/{name}.java"), source);
        let helper = concat!(env!("CARGO_MANIFEST_DIR"), "/worker/helper/helper.jar");
        let compile = format!("javac -nowarn -cp \"$(hadoop classpath):{helper}\" {name}/{name}.java");
        lab::shell(&self.scratch, &format!("{compile}; mkdir -p app/lib; jar cf app/lib/{name}.jar -C {name} ."));
    }

    /// Stores the application, with these actions as the nodes `a`, `b` and so on.
    pub fn upload(&self, actions: &[&str]) {
        self.upload_with("", actions);
    }

    pub fn upload_with(&self, attributes: &str, actions: &[&str]) {
        let chain = definitions::chain_with(attributes, actions);
        let on_lab =
            chain.replace(">local</job-tracker>", ">${manager}</job-tracker>").replace(">file://</", ">${nameNode}</");
        self.write("workflow.xml", &on_lab);
        lab::shell(&self.scratch, &format!("HADOOP_USER_NAME=alice hdfs dfs -put -d app {}", self.home));
    }

    fn properties(&self) -> Vec<(&'static str, String)> {
        vec![
            ("user.name", "alice".to_owned()),
            ("nameNode", lab::var("LAB_NAMENODE")),
            ("manager", lab::var("LAB_RESOURCEMANAGER")),
            ("home", self.home.clone()),
            ("name", self.name.clone()),
            ("oozie.use.system.libpath", "true".to_owned()),
            // Without a scheme, it is on the default file system.
            ("oozie.wf.application.path", self.home.clone()),
        ]
    }

    pub fn run(&self) -> Job {
        self.run_with(&[])
    }

    /// With these settings in `oozie-site.xml`.
    pub fn run_with(&self, site: &[(&str, &str)]) -> Job {
        let mut properties = self.properties();
        properties.push(("oozie.wf.application.path", format!("{}{}", lab::var("LAB_NAMENODE"), self.home)));
        self.scratch.write(
            "job.properties",
            properties.iter().map(|(name, value)| format!("{name}={value}\n")).collect::<String>(),
        );
        self.scratch.write("site.xml", definitions::configuration(site));
        let mut run: Process = self.scratch.howdah(&["run", "job.properties", "--json", "--oozie-site", "site.xml"]);
        assert!(matches!(run.exit_code(), Some(0 | 1)), "the job did not run");
        Job::new(serde_json::from_str(&run.stdout()).unwrap(), run.stderr())
    }

    pub fn start(&self, api: &Api) -> String {
        let properties = self.properties();
        api.start_with(&properties.iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>())
    }

    pub fn lines(&self, path: &str) -> Vec<String> {
        lab::lines(&format!("{}/{path}", self.home))
    }
}

/// An action's body, in the newest schema of its type.
pub fn action(kind: &str, inside: &str) -> String {
    format!("<{kind} xmlns='uri:oozie:{kind}-action:1.0'>{inside}</{kind}>")
}

/// A streaming job over `in` of the application, with these further settings.
pub fn streaming(mapper: &str, more: &[(&str, &str)], files: &str) -> String {
    let fixed =
        [("mapred.input.dir", "${home}/in"), ("mapred.output.dir", "${home}/out"), ("mapred.reduce.tasks", "0")];
    let settings = definitions::configuration(&[&fixed[..], more].concat());
    let prepare = "<prepare><delete path='${home}/out'/></prepare>";
    format!("<map-reduce>{prepare}<streaming><mapper>{mapper}</mapper></streaming>{settings}{files}</map-reduce>")
}
