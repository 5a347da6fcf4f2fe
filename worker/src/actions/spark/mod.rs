//! The `spark` action, and Cloudera's `spark3`.

mod defaults;

use std::{fs, path::Path};

use howdah_common::{configuration::Configuration, properties, spark_options, time::Timestamp, xml::Element};
use howdah_filesystems::Uri;

use super::{Context, script};
use crate::{
    failure::Failure,
    hadoop::{distribution, helper},
    layout::Private,
    program::{Hadoop, Job, Program, Shipped, jvm, secrets},
};

/// Each option that takes a list, with the setting that it overrides. Spark keeps only the last of each.
const LISTS: [(&str, &str); 3] =
    [("--jars", "spark.jars"), ("--files", "spark.files"), ("--archives", "spark.archives")];

/// The command line, in the parts that are merged.
#[derive(Default)]
struct Submission {
    settings: Configuration,
    /// In the order of [`LISTS`].
    lists: [Vec<String>; 3],
    others: Vec<String>,
}

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    let text = |name| action.child_text(name).filter(|text| !text.is_empty());
    let master = text("master").unwrap_or_default();
    // Spark 3 no longer knows `yarn-cluster` and `yarn-client`.
    let (master, mode) = match master.strip_prefix("yarn-").filter(|mode| ["cluster", "client"].contains(mode)) {
        Some(mode) => ("yarn".to_owned(), Some(mode.to_owned())),
        None => (master.clone(), text("mode")),
    };
    let mut submission = Submission::read(&job, spark_options::split(&text("spark-opts").unwrap_or_default()))?;
    let asked = submission.others.windows(2).rfind(|pair| pair[0] == "--deploy-mode").map(|pair| pair[1].as_str());
    let asked = asked.or(mode.as_deref()).or(submission.settings.get("spark.submit.deployMode"));
    let (is_on_yarn, is_remote) = (master == "yarn", asked == Some("cluster"));
    let main = submission.add_shipped(&job, &text("jar").unwrap_or_default(), is_on_yarn, is_remote);

    // In Oozie a driver in client mode runs within the launcher, and so has its heap.
    let heap = jvm::heap_mb(&job.configuration)?.filter(|_| !is_remote).map(|heap_mb| format!("{heap_mb}m"));
    let leading = [
        ("--master", Some(master)),
        ("--deploy-mode", mode),
        ("--name", text("name")),
        ("--class", text("class")),
        ("--driver-memory", heap),
    ];
    let mut arguments: Vec<_> =
        leading.into_iter().filter_map(|(option, value)| Some([option.to_owned(), value?])).flatten().collect();
    let (mut for_hadoop, mut for_file, installed) =
        (Configuration::new(), Configuration::new(), defaults::of_installation(&name));
    for (name, value) in submission.settings.iter() {
        job.secrets.add(secrets::in_setting(name, value));
        match (secrets::is_secret(name, value), name.strip_prefix("spark.hadoop.")) {
            (true, _) if installed.is_some() => for_file.set(name, value),
            (true, Some(name)) => for_hadoop.set(name, value),
            _ => arguments.extend(["--conf".to_owned(), format!("{name}={value}")]),
        }
    }
    if let Some(installed) = installed.filter(|_| !for_file.is_empty()) {
        let mut all = read_settings(&installed)?;
        all.extend(for_file);
        let file =
            job.write_private(Private::Other("spark.conf"), &properties::write(&all, Timestamp::from_millis(0)))?;
        arguments.extend(["--properties-file".to_owned(), file]);
    }
    for ((option, _), list) in LISTS.iter().zip(&submission.lists).filter(|(_, list)| !list.is_empty()) {
        arguments.extend([(*option).to_owned(), list.join(",")]);
    }
    arguments.extend(submission.others.into_iter().chain([main]).chain(action.child_texts("arg")));

    let options = jvm::options(&job.configuration, action)?.into_iter().filter(|option| !option.starts_with("-Xmx"));
    let mut variables = vec![job.options_variable("SPARK_SUBMIT_OPTS", &options.collect::<Vec<_>>())];
    if !is_remote {
        // A driver finds resources and JDBC drivers only there. Some installations make the first from the second.
        for name in ["SPARK_DIST_CLASSPATH", "HADOOP_CLASSPATH"] {
            variables.push((name.to_owned(), helper::extended(name, job.class_path()?, ":")));
        }
    }
    let hadoop = if is_on_yarn || !for_hadoop.is_empty() { Hadoop::With(for_hadoop) } else { Hadoop::Perhaps };
    job.run(&Program { name, arguments, variables, hadoop, ..Program::default() }).await?.of_tool("SparkMain")
}

impl Submission {
    /// A file of settings is read here, because Spark would take it in place of the installation's defaults.
    fn read(job: &Job, words: Vec<String>) -> Result<Self, Failure> {
        let (mut this, mut own, mut words) = (Self::default(), Configuration::new(), words.into_iter().peekable());
        let mut files = Vec::from_iter(job.ships("spark-defaults.conf").map(|item| item.name.clone()));
        while let Some(word) = words.next() {
            let list = LISTS.iter().position(|(option, _)| *option == word);
            match (word.as_str(), list, words.peek().cloned()) {
                ("--conf", _, Some(pair)) if pair.contains('=') => own.extend(pair.split_once('=')),
                ("--properties-file", _, Some(file)) => files.push(file),
                (_, Some(index), Some(entries)) => this.lists[index].extend(items(&entries)),
                _ => {
                    this.others.push(word);
                    continue;
                }
            }
            words.next();
        }
        if let Some(file) = defaults::of_site(job)? {
            this.settings = read_settings(&file)?;
            // They name the jars of the sharelib's Spark, and Oozie drops them too.
            this.settings.retain(|name, _| !["spark.yarn.jar", "spark.yarn.jars"].contains(&name));
        }
        for file in files {
            this.settings.extend(read_settings(&job.folder().join(file))?);
        }
        this.settings
            .extend(script::oozie_settings(job, "oozie.spark").map(|(name, value)| (format!("spark.{name}"), value)));
        this.settings.extend(own);
        for ((_, name), list) in LISTS.iter().zip(&mut this.lists) {
            list.extend(items(&this.settings.remove(name).unwrap_or_default()));
        }
        let tags = [job.configuration.get("mapreduce.job.tags"), this.settings.get("spark.yarn.tags")];
        this.settings.set("spark.yarn.tags", tags.into_iter().flatten().collect::<Vec<_>>().join(","));
        Ok(this)
    }

    /// Gives the application's own file. A driver on this machine gets the copies in the work folder.
    fn add_shipped(&mut self, job: &Job, written: &str, is_on_yarn: bool, is_remote: bool) -> String {
        let location = |item: &Shipped| match Uri::from_local(&job.folder().join(&item.name)) {
            Ok(copy) if !is_remote => copy,
            _ => item.source_or_copy(job.folder()),
        };
        let mut named = items(written).map(|path| {
            let is_it = |item: &&Shipped| !path.contains(":/") || Uri::parse(&path).is_ok_and(|uri| uri == item.uri);
            let shipped = job.ships(link_name(&path)).filter(is_it);
            (link_name(&path).to_owned(), shipped.map_or(path.clone(), |item| distribution::encoded(&location(item))))
        });
        let (main_name, main) = named.next().unwrap_or_default();
        self.lists[0].extend(named.map(|(_, path)| path));
        for item in job.shipped.iter().filter(|item| item.name != main_name && !item.is_folder) {
            let is_listed = self.lists.iter().flatten().any(|entry| link_name(entry) == item.name);
            match (item.is_jar(), item.is_archive) {
                _ if is_listed => {}
                (true, _) => self.lists[0].push(distribution::encoded(&location(item))),
                // Elsewhere than on YARN, tasks run in this folder.
                _ if !is_on_yarn => {}
                (_, is_archive) => {
                    let uri = distribution::linked(&item.source_or_copy(job.folder()), &item.name);
                    self.lists[1 + usize::from(is_archive)].push(uri);
                }
            }
        }
        main
    }
}

fn read_settings(file: &Path) -> Result<Configuration, Failure> {
    let name = file.to_string_lossy();
    let bytes = fs::read(file).map_err(|error| Failure::thrown(format_args!("{name} cannot be read: {error}")))?;
    let (settings, _) = properties::read(&name, &bytes).map_err(Failure::thrown)?;
    Ok(settings.iter().map(|(name, value)| (name, value.trim())).collect())
}

fn items(list: &str) -> impl Iterator<Item = String> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned)
}

fn link_name(entry: &str) -> &str {
    entry.rsplit(['#', '/']).next().unwrap_or(entry)
}
