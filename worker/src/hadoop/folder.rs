//! An attempt's own `HADOOP_CONF_DIR`: the cluster's, with the attempt's settings at the end of each site file.
//!
//! Every Hadoop client reads it, also a driver that knows nothing of Oozie, and it keeps secrets off command lines.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, symlink},
    path::Path,
};

use howdah_common::{configuration::Configuration, hadoop::Cluster, xml::escape_text};

pub(crate) const SITE_FILES: [&str; 4] = ["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];
const END_TAG: &[u8] = b"</configuration";

/// `shipped` are an application's own site files for other tools, such as `hive-site.xml`.
pub(crate) fn write(
    folder: &Path,
    cluster: &Cluster,
    settings: &Configuration,
    shipped: impl Iterator<Item = impl AsRef<Path>>,
) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let original = cluster.folder.as_deref().map(Path::new);
    for name in SITE_FILES {
        let file = original.map(|original| original.join(name)).filter(|file| file.exists());
        fs::write(folder.join(name), appended(&file.map(fs::read).transpose()?.unwrap_or_default(), settings))?;
    }
    let mut others: Vec<_> = shipped.map(|file| file.as_ref().to_owned()).collect();
    for entry in original.map(fs::read_dir).transpose()?.into_iter().flatten() {
        others.push(entry?.path());
    }
    for file in others {
        match symlink(&file, folder.join(file.file_name().unwrap_or_default())) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// The text stays as it is, so that `<final>` and includes keep their meaning. What is added is ASCII, and so fits
/// whatever encoding the file declares.
fn appended(file: &[u8], settings: &Configuration) -> Vec<u8> {
    let end = file.windows(END_TAG.len()).rposition(|window| window == END_TAG);
    let (head, tail) = end.map_or((&b"<configuration>\n"[..], &b"</configuration>\n"[..]), |end| file.split_at(end));
    let ascii = |text| -> String {
        let plain = |next: char| if next.is_ascii() { next.into() } else { format!("&#{};", u32::from(next)) };
        escape_text(text).chars().map(plain).collect()
    };
    let row =
        |(name, value)| format!("<property><name>{}</name><value>{}</value></property>\n", ascii(name), ascii(value));
    [head, settings.iter().map(row).collect::<String>().as_bytes(), tail].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_attempts_settings_follow_the_clusters() {
        let settings = Configuration::from_iter([("a", "é <&>")]);
        let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><configuration>\
            <property><name>a</name><value>old</value></property>\
            <property><name>b</name><value>\xe8</value></property></configuration >\r\n";
        for (file, kept) in [(&latin[..], Some("è")), (b"<configuration/>", None), (b"", None)] {
            let (read, _) = Configuration::from_xml("site", &appended(file, &settings)).unwrap();
            assert_eq!((read.get("a"), read.get("b")), (Some("é <&>"), kept));
        }
    }
}
