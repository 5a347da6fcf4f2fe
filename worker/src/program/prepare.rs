//! `<prepare>`: deletes and makes folders before a program starts.

use howdah_common::xml::Element;
use howdah_filesystems::{Uri, glob};

use crate::{actions::Context, failure::Failure};

type Cause = Box<dyn std::error::Error>;

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    for command in action.children("prepare").flat_map(Element::elements) {
        let text = command.attribute("path").unwrap_or_default().trim();
        let (done, doing) = if command.name == "delete" {
            (delete(context, action, text, context.max_glob_matches()?).await, "Deletion of path")
        } else {
            (mkdir(context, action, text).await, "Creating directory at")
        };
        done.map_err(|cause| Failure::thrown(format_args!("{doing} {text} failed.")).with_detail(cause))?;
    }
    Ok(())
}

/// A path without a scheme or authority is on the action's name node.
fn locate(context: &Context<'_>, action: &Element, text: &str) -> Result<Uri, Cause> {
    let path = Uri::parse(text)?;
    if !path.is_absolute() {
        return Err(format!("the path [{text}] in <prepare> must be absolute").into());
    }
    let name_node = action.child_text("name-node").filter(|address| !address.is_empty());
    let placed = name_node.map(|address| Uri::parse(&address)).transpose()?.map(|name_node| name_node.resolve(&path));
    Ok(context.file_systems.qualify(&placed.unwrap_or(path)))
}

async fn delete(context: &Context<'_>, action: &Element, text: &str, max_matches: usize) -> Result<(), Cause> {
    let pattern = locate(context, action, text)?;
    let files = context.files(&pattern)?;
    if pattern.scheme() == Some("hcat") {
        return Ok(files.delete(&pattern).await?);
    }
    for found in glob(&*files, &pattern, max_matches).await? {
        files.delete(&found.uri).await?;
    }
    Ok(())
}

async fn mkdir(context: &Context<'_>, action: &Element, text: &str) -> Result<(), Cause> {
    let path = locate(context, action, text)?;
    let files = context.files(&path)?;
    if files.find(&path).await?.is_none() {
        files.mkdirs(&path).await?;
    }
    Ok(())
}
