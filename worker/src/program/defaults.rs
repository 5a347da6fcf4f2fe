//! The site's default configuration for actions, from the folders that Oozie's `action.configurations` names.

use std::{fs, path::PathBuf};

use howdah_common::{
    configuration::Configuration,
    hadoop::{ACCESSOR, ANY, authority},
    properties,
};
use howdah_filesystems::site_files::{folders_by_address, read_site_file};

/// The files of `default/` in order of name, then `default.xml`, and then the same for the type. The later win.
pub(super) fn load(
    site: &Configuration,
    resource_manager: &str,
    action_type: &str,
) -> Result<Configuration, Box<dyn std::error::Error>> {
    let folders = folders_by_address(site, &format!("{ACCESSOR}.action.configurations"))?;
    let of = |wanted: &str| folders.iter().find(|(address, _)| address.eq_ignore_ascii_case(wanted));
    let mut defaults = Configuration::new();
    let Some((_, folder)) = of(authority(resource_manager)).or(of(ANY)) else { return Ok(defaults) };
    for name in ["default", action_type] {
        let mut files: Vec<PathBuf> =
            fs::read_dir(folder.join(name)).into_iter().flatten().flatten().map(|it| it.path()).collect();
        files.sort();
        files.push(folder.join(format!("{name}.xml")));
        for file in files.iter().filter(|file| file.is_file()) {
            match file.extension().and_then(|kind| kind.to_str()) {
                Some("xml") => defaults.extend(read_site_file(file)?),
                Some("properties") => defaults.extend(properties::read(&file.to_string_lossy(), &fs::read(file)?)?.0),
                _ => {}
            }
        }
    }
    Ok(defaults)
}
