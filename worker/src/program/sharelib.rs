//! What a site added to Oozie's sharelib. The jars that came with Oozie stay there: the installed tools replace them.

use howdah_common::{configuration::Configuration, el::matches_whole, xml::Element};
use howdah_filesystems::{Status, Uri};

use crate::{actions::Context, failure::Failure};

const ROOT_SETTING: &str = "oozie.service.WorkflowAppService.system.libpath";
const DEFAULT_ROOT: &str = "/user/oozie/share/lib";
const USE_SETTING: &str = "oozie.use.system.libpath";
const KEEP_SETTING: &str = "howdah.sharelib.keep";
const STOCK_FOLDERS: [&str; 11] =
    ["oozie", "distcp", "git", "hcatalog", "hive", "hive2", "mapreduce-streaming", "pig", "spark", "spark3", "sqoop"];
/// Every JVM has Hadoop's, and none needs Oozie's.
const CORE_JARS: [&str; 7] =
    ["oozie-", "hadoop-auth-", "hadoop-client", "hadoop-common-", "hadoop-hdfs", "hadoop-mapreduce-", "hadoop-yarn-"];
const STOCK_NAMES: &str = include_str!("stock_jars.txt");

pub(super) async fn additions(
    context: &Context<'_>,
    action: &Element,
    configuration: &Configuration,
) -> Result<Vec<Status>, Failure> {
    let settings = &context.assignment.job_settings;
    let job: Configuration = settings.iter().map(|property| (&property.name, &property.value)).collect();
    let sources = [configuration, &job, context.site];
    if sources.iter().find_map(|source| source.get_bool(USE_SETTING)) != Some(true) {
        return Ok(Vec::new());
    }
    let Some(version) = newest(context).await? else { return Ok(Vec::new()) };
    let for_type = format!("oozie.action.sharelib.for.{}", action.name);
    let named = sources.iter().find_map(|source| source.get("oozie.launcher.sharelib").or(source.get(&for_type)));
    let default = match action.name.as_str() {
        "map-reduce" if action.child("streaming").is_some() => "mapreduce-streaming",
        "java" | "shell" | "map-reduce" => "",
        name => name,
    };
    let excluded = sources.iter().find_map(|source| source.get(&format!("{for_type}.exclude")));
    let matches = |pattern: Option<&str>, text: &str| {
        let matched = pattern.map(|pattern| matches_whole(pattern.trim(), text)).transpose();
        matched.map(|matched| matched == Some(true)).map_err(|error| Failure::error("PatternSyntaxException", error))
    };
    let mut added = Vec::new();
    for name in named.unwrap_or(default).split(',').map(str::trim).filter(|name| !name.is_empty()).chain(["oozie"]) {
        let files = context.list_if_present(&version.child(name)).await?;
        let kinds = files.iter().filter_map(|file| file.uri.name().strip_prefix("oozie-sharelib-")?.split('-').next());
        let kinds: Vec<_> = kinds.chain([name]).filter(|kind| STOCK_FOLDERS.contains(kind)).collect();
        let (has_stock, is_supplied) = (!kinds.is_empty(), kinds.iter().any(|kind| supplies(&action.name, kind)));
        for file in files {
            let (file_name, path) = (file.uri.name(), format!("{name}/{}", file.uri.name()));
            let is_core = CORE_JARS.iter().any(|start| file_name.starts_with(start));
            let is_replaced = (is_supplied && is_stock(file_name) || has_stock && is_core)
                && !matches(context.site.get(KEEP_SETTING), &path)?;
            if !is_replaced && !matches(excluded, &path)? {
                added.push(file);
            }
        }
    }
    Ok(added)
}

/// Whether the tool of this action type brings what came in that folder. A `java` action that asks for Hive's needs them.
fn supplies(action_type: &str, folder: &str) -> bool {
    match folder {
        "oozie" => true,
        "hive" | "hive2" | "hcatalog" => ["hive", "hive2", "spark", "spark3", "sqoop"].contains(&action_type),
        "spark" | "spark3" => action_type.starts_with("spark"),
        "mapreduce-streaming" => action_type == "map-reduce",
        other => other == action_type,
    }
}

/// The newest `lib_<time>` folder, or else the root itself, as older sharelibs are laid out.
async fn newest(context: &Context<'_>) -> Result<Option<Uri>, Failure> {
    let written = context.site.get(ROOT_SETTING).unwrap_or(DEFAULT_ROOT).trim().replace("${user.name}", "oozie");
    let root = context.file_systems.qualify(&Uri::parse(&written).map_err(Failure::fetching)?);
    let entries = context.list_if_present(&root).await?;
    let is_version = |uri: &&Uri| uri.name().strip_prefix("lib_").is_some_and(|time| time.parse::<u64>().is_ok());
    let version = entries.iter().map(|entry| &entry.uri).filter(is_version).max().cloned();
    Ok(version.or((!entries.is_empty()).then_some(root)))
}

/// By the name without its version: `hive-exec-1.2.2.jar` is `hive-exec`, and `spark-core_2.11-2.4.jar` is `spark-core`.
fn is_stock(file_name: &str) -> bool {
    let Some(name) = file_name.strip_suffix(".jar").or(file_name.strip_suffix(".zip")) else { return false };
    let starts_version = |index: &usize| name[index + 1..].starts_with(|next: char| next.is_ascii_digit());
    let end = name.match_indices(['-', '_']).map(|(index, _)| index).find(starts_version);
    let artifact = &name[..end.unwrap_or(name.len())];
    let listed = STOCK_NAMES.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    listed.into_iter().any(|it| it.strip_suffix('*').map_or(it == artifact, |start| artifact.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_sites_add_is_not_taken_for_stock() {
        let stock = ["hive-exec-1.2.2.jar", "spark-core_2.11-2.4.0.jar", "oozie-sharelib-pig-5.2.1.jar", "pyspark.zip"];
        let added =
            ["postgresql-42.7.jar", "ojdbc8.jar", "spark-xml_2.12-0.15.jar", "hadoop-lzo-0.4.jar", "hive-site.xml"];
        assert_eq!((stock.map(is_stock), added.map(is_stock)), ([true; 4], [false; 5]));
    }
}
