//! Oozie's "proxy submission": a workflow of one action, which the job's properties describe in full.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::names;
use howdah_common::xml::escape_text;
use howdah_proto::api::{SubmitActionRequest, SubmitRequest, submit_request::Mode};
use howdah_proto::model::Property;

const RESOURCE_MANAGER: &str = "yarn.resourcemanager.address";
/// The first that is set counts.
const NAME_NODE: [&str; 2] = ["fs.defaultFS", "fs.default.name"];
const FILES: &str = "oozie.files";
const ARCHIVES: &str = "oozie.archives";

/// The submission that the request stands for. The first folder of libraries serves as the application's.
pub fn expand(request: SubmitActionRequest) -> Result<SubmitRequest, Diagnostics> {
    let SubmitActionRequest { request_id, user, r#type: kind, mut properties } = request;
    let paths = [names::APP_PATH, names::COORDINATOR_APP_PATH, names::BUNDLE_APP_PATH];
    properties.retain(|property| !property.value.is_empty() && !paths.contains(&property.name.trim()));
    let given: Configuration = properties.iter().map(|it| (it.name.trim(), it.value.trim())).collect();
    let definition = definition(&kind, &given)?;
    properties.extend(given.get_list(names::LIB_PATH).next().map(|folder| Property::new(names::APP_PATH, folder)));
    Ok(SubmitRequest { request_id, user, properties, mode: Mode::Start.into(), definition })
}

fn definition(kind: &str, properties: &Configuration) -> Result<String, Diagnostics> {
    let (element, namespace, work) = match kind {
        "pig" => ("pig", "workflow:1.0", Some("oozie.pig.script")),
        "hive" => ("hive", "hive-action:1.0", Some("oozie.hive.script")),
        "sqoop" => ("sqoop", "sqoop-action:1.0", Some("oozie.sqoop.command")),
        "mapreduce" => ("map-reduce", "workflow:1.0", None),
        _ => {
            let problem = Diagnostic::error(Code::E0303, format!("the job type cannot be \"{}\"", excerpt(kind)));
            return Err(problem.with_remedy("use pig, hive, sqoop or mapreduce, or none for an application").into());
        }
    };
    let name_node = NAME_NODE.into_iter().find(|name| properties.contains(name)).unwrap_or(NAME_NODE[0]);
    let needed = [RESOURCE_MANAGER, name_node, names::LIB_PATH].into_iter().chain(work);
    let missing = needed.filter(|name| !properties.contains(name));
    Diagnostics::check(missing.map(|name| Diagnostic::error(Code::E0401, format!("a {kind} job needs {name}"))))?;

    let options = array(properties, &format!("oozie.{kind}.options"))?;
    let mut body = [("resource-manager", RESOURCE_MANAGER), ("name-node", name_node)]
        .map(|(tag, name)| tags(tag, properties.get(name)))
        .concat();
    body += &match kind {
        "mapreduce" => configuration(properties.iter().filter(|(name, _)| is_for_hadoop(name))),
        _ => configuration(options.iter().filter_map(|option| definition_in(option))),
    };
    if kind == "sqoop" {
        body += &tags("arg", properties.get("oozie.sqoop.command").unwrap_or_default().lines());
    } else if kind != "mapreduce" {
        // As in Oozie, the file is never read: the action takes the text from `oozie.KIND.script`.
        body += &tags("script", [format!("dummy.{kind}")]);
        body += &tags("param", array(properties, &format!("oozie.{kind}.script.params"))?);
        body += &tags("argument", options.iter().filter(|option| definition_in(option).is_none()));
    }
    body += &(tags("file", properties.get_list(FILES)) + &tags("archive", properties.get_list(ARCHIVES)));
    Ok(format!(
        r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="oozie-{kind}">
  <start to="{kind}1"/>
  <action name="{kind}1">
    <{element} xmlns="uri:oozie:{namespace}">
{body}    </{element}>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail"><message>{kind} failed: ${{wf:errorMessage(wf:lastErrorNode())}}</message></kill>
  <end name="end"/>
</workflow-app>
"#
    ))
}

/// The name and value in `-Dname=value`.
fn definition_in(option: &str) -> Option<(&str, &str)> {
    option.strip_prefix("-D").map(|rest| rest.split_once('=').unwrap_or((rest, "")))
}

fn is_for_hadoop(name: &str) -> bool {
    let ours = [RESOURCE_MANAGER, names::LIB_PATH, FILES, ARCHIVES];
    !ours.contains(&name) && !NAME_NODE.contains(&name) && ![names::USER, names::MAPREDUCE_USER].contains(&name)
}

/// From `NAME.size`, `NAME.0`, `NAME.1` and so on.
fn array<'a>(properties: &'a Configuration, name: &str) -> Result<Vec<&'a str>, Diagnostic> {
    let size = properties.get(&format!("{name}.size")).unwrap_or("0");
    let unfit = |_| Diagnostic::error(Code::E0303, format!("{name}.size cannot be \"{}\"", excerpt(size)));
    let item = |index: usize| {
        let absent = || Diagnostic::error(Code::E0401, format!("{name}.size is {size}, and {name}.{index} is missing"));
        properties.get(&format!("{name}.{index}")).ok_or_else(absent)
    };
    (0..size.parse().map_err(unfit)?).map(item).collect()
}

fn tags(tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| format!("      <{tag}>{}</{tag}>\n", escape_text(text.as_ref()))).collect()
}

fn configuration<'a>(settings: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let row = |(name, value)| {
        format!(
            "        <property><name>{}</name><value>{}</value></property>\n",
            escape_text(name),
            escape_text(value)
        )
    };
    let rows: String = settings.map(row).collect();
    if rows.is_empty() { rows } else { format!("      <configuration>\n{rows}      </configuration>\n") }
}

#[cfg(test)]
mod tests {
    use howdah_common::workflow::Definition;
    use howdah_common::xml::Element;

    use super::*;

    /// The action's elements that hold text, once the definition has passed its schemas.
    fn action(kind: &str, more: &[(&str, &str)]) -> String {
        let cluster = [(RESOURCE_MANAGER, "rm:8032"), ("fs.default.name", "file://"), (names::LIB_PATH, "/lib")];
        let text = match definition(kind, &cluster.iter().chain(more).copied().collect()) {
            Ok(text) => text,
            Err(problems) => return problems.to_string(),
        };
        Definition::parse("generated", &text).unwrap();
        let root = Element::parse(&text).unwrap();
        let leaves = root.child("action").unwrap().descendants().filter(|it| !it.trimmed_text().is_empty());
        leaves.skip(2).map(|leaf| format!("{}:{}", leaf.name, leaf.text())).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_type_becomes_one_valid_action() {
        let options =
            [("oozie.pig.options.size", "2"), ("oozie.pig.options.0", "-Da=b=c"), ("oozie.pig.options.1", "-x")];
        let pig = [&options[..], &[("oozie.pig.script", "ls;"), (FILES, "/a#b,/c")]].concat();
        assert_eq!(action("pig", &pig), "name:a value:b=c script:dummy.pig argument:-x file:/a#b file:/c");
        let params = "oozie.hive.script.params";
        let hive = [("oozie.hive.script", "x"), (&format!("{params}.size"), "1"), (&format!("{params}.0"), "k=v")];
        assert_eq!(action("hive", &hive), "script:dummy.hive param:k=v");
        assert_eq!(action("sqoop", &[("oozie.sqoop.command", "eval\r\na</arg> & b")]), "arg:eval arg:a</arg> & b");
        assert_eq!(action("mapreduce", &[("user.name", "ann"), ("mapred.x", "1")]), "name:mapred.x value:1");
    }

    #[test]
    fn what_is_missing_is_named() {
        assert!(action("hive", &[]).starts_with("E0401 a hive job needs oozie.hive.script;"));
        let endless = [("oozie.sqoop.command", "eval"), ("oozie.sqoop.options.size", "4000000000")];
        assert!(action("sqoop", &endless).contains("oozie.sqoop.options.0 is missing"));
        assert!(action("wf", &[]).starts_with("E0303"));
    }
}
