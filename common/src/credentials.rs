//! The types of `<credential>` that get tokens.

use crate::configuration::Configuration;

pub const TYPES_SETTING: &str = "oozie.credentials.credentialclasses";
const CLASSES: [(&str, &str); 3] =
    [("hcat", "HCatCredentials"), ("hive2", "Hive2Credentials"), ("hbase", "HbaseCredentials")];

/// `hcat`, `hive2` or `hbase`, under whatever name the site has given it.
pub fn built_in_type(site: &Configuration, kind: &str) -> Option<&'static str> {
    let mut listed = site.get_list(TYPES_SETTING).filter_map(|entry| entry.split_once('='));
    let class = listed.find(|(name, _)| name.trim().eq_ignore_ascii_case(kind)).map(|(_, class)| class.trim());
    let fits = |(name, own): &(&str, &str)| class.map_or(name.eq_ignore_ascii_case(kind), |class| class.ends_with(own));
    CLASSES.into_iter().find(fits).map(|(name, _)| name)
}
