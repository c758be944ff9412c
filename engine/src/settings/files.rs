//! Settings that users keep in files.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

type Pairs = Vec<(String, String)>;

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read the settings in {}: {cause}", path.display()))
}

fn read(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|error| unreadable(path, error))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// A Java properties file, as `spark-defaults.conf` is.
pub fn properties(path: &Path) -> Result<Pairs> {
    // The reader takes Latin-1, so all else is handed to it as escapes.
    let text: String = read(path)?
        .encode_utf16()
        .map(|unit| if unit < 128 { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") })
        .collect();
    let mut pairs = Vec::new();
    let outcome =
        java_properties::PropertiesIter::new(text.as_bytes()).read_into(|key, value| pairs.push((key, value)));
    // The library's own message may quote the line, which may hold a secret.
    outcome
        .map_err(|error| unreadable(path, format!("line {} is not a property", error.line_number().unwrap_or(1))))?;
    Ok(pairs)
}

/// One of Hadoop's `*-site.xml`.
fn site(path: &Path) -> Result<Pairs> {
    let text = read(path)?;
    let document = roxmltree::Document::parse(text.trim_start()).map_err(|error| unreadable(path, error))?;
    let pairs = document.descendants().filter(|node| node.has_tag_name("property")).filter_map(|property| {
        let child = |name| {
            Some(
                property
                    .children()
                    .find(|child| child.has_tag_name(name))?
                    .text()
                    .unwrap_or_default()
                    .trim()
                    .to_owned(),
            )
        };
        Some((child("name")?, child("value")?))
    });
    Ok(pairs.collect())
}

/// The site files in `HADOOP_CONF_DIR` and `HIVE_CONF_DIR`, and then the user's `engine.conf`.
pub fn defaults() -> Result<Pairs> {
    let folder = |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folders = ["HADOOP_CONF_DIR", "HIVE_CONF_DIR"].into_iter().filter_map(folder);
    let sites =
        folders.flat_map(|folder| ["core-site.xml", "hdfs-site.xml", "hive-site.xml"].map(|name| folder.join(name)));
    let own = folder("XDG_CONFIG_HOME")
        .or_else(|| Some(folder("HOME")?.join(".config")))
        .map(|folder| folder.join("engine/engine.conf"));
    let pairs = sites
        .filter(|path| path.exists())
        .map(|path| site(&path))
        .chain(own.filter(|path| path.exists()).map(|path| properties(&path)));
    Ok(pairs.collect::<Result<Vec<_>>>()?.concat())
}
