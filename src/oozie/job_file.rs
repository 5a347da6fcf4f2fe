//! From `-config` and `-D` to the properties that are sent.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::xml::Element;
use howdah_common::{properties, text};

use super::flags::Properties;
use super::warn;

/// Half of what a master takes in one request, since XML makes it longer.
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_INCLUDE_DEPTH: usize = 8;
const MAX_INCLUDES: usize = 1000;
const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";

impl Properties {
    pub fn are_given(&self) -> bool {
        self.config.is_some() || !self.definitions.is_empty()
    }

    /// Trimmed, and without those that are then empty.
    pub fn load(&self, user: &str) -> anyhow::Result<Configuration> {
        ensure!(self.are_given(), "configuration is not specified; give -config FILE or -D NAME=VALUE");
        let file = self.config.as_deref().map(read).transpose()?.unwrap_or_default();
        let definitions = self.definitions.iter().filter_map(|pair| pair.split_once('='));
        let mut job = Configuration::new();
        for (name, value) in [("user.name", user)].into_iter().chain(file.iter()).chain(definitions) {
            job.set(text::trim(name), text::trim(value));
        }
        job.retain(|name, value| !name.is_empty() && !value.is_empty());
        Ok(job)
    }
}

/// A file that is to go into a request.
pub fn contents(file: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|open| open.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let length = read.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "{} is larger than {MAX_FILE_BYTES} bytes", file.display());
    Ok(bytes)
}

/// The text of a file, with a warning if some of its bytes did not decode.
pub fn text_of(file: &Path, decode: for<'a> fn(&str, &'a [u8]) -> text::Decoded<'a>) -> anyhow::Result<String> {
    let bytes = contents(file)?;
    let decoded = decode(&file.display().to_string(), &bytes);
    decoded.warning.inspect(|warning| warn(&warning.to_string()));
    Ok(decoded.text.into_owned())
}

fn read(file: &Path) -> anyhow::Result<Configuration> {
    let name = file.display().to_string();
    if name.ends_with(".properties") {
        Ok(properties::parse(&name, &text_of(file, text::decode)?)?)
    } else if name.ends_with(".xml") {
        read_xml(file, 0, &mut 0)
    } else {
        bail!("configuration must be a '.properties' or a '.xml' file, which {name} is not")
    }
}

/// As in Oozie, an included file may be a single `<property>`, and a relative `href` starts at the working folder.
fn read_xml(file: &Path, depth: usize, includes: &mut usize) -> anyhow::Result<Configuration> {
    let name = file.display().to_string();
    let root = Element::parse(&text_of(file, text::decode_as_declared)?);
    let root = root.map_err(|error| error.diagnostic(Code::E0700, &name))?;
    let entries: Vec<_> = match root.name.as_str() {
        "configuration" => root.elements().collect(),
        "property" if depth > 0 => vec![&root],
        _ => bail!("{name}: the root element must be <configuration>"),
    };
    let mut configuration = Configuration::new();
    for entry in entries {
        if entry.name == "include" && &*entry.namespace == XINCLUDE {
            *includes += 1;
            ensure!(
                depth < MAX_INCLUDE_DEPTH && *includes <= MAX_INCLUDES,
                "{name}: includes go more than {MAX_INCLUDE_DEPTH} deep, or number more than {MAX_INCLUDES}"
            );
            let href = entry.attribute("href").with_context(|| format!("{name}: an include has no href"))?;
            let href = href.strip_prefix("file://").unwrap_or(href);
            let folder = file.parent().filter(|_| depth > 0).unwrap_or(Path::new(""));
            configuration.extend(read_xml(&folder.join(href), depth + 1, includes)?);
        } else {
            let mut alone = Element::new("configuration");
            alone.push(entry.clone());
            configuration.extend(Configuration::from_element(&alone).map_err(|problem| problem.in_file(&name))?);
        }
    }
    Ok(configuration)
}
