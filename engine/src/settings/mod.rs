//! One flat map of settings, under the names that users of Hive and Spark already have.

pub(crate) mod files;

use std::borrow::Cow;
use std::sync::LazyLock;

use hiveql_catalogs::Properties;
use hiveql_types::{Dialect, Semantics, Zone};
use regex::Regex;

use crate::error::{Error, Result};

const ZONE: &str = "spark.sql.session.timeZone";
const VARIABLE: &str = "hivevar:";

type Check = fn(&str) -> Result<(), String>;

/// The settings whose values are checked when they are set. Any other that starts with `engine.` is misspelt.
const CHECKED: &[(&str, Check)] = &[
    ("engine.dialect", |value| value.parse::<Dialect>().map(drop)),
    ("engine.memory", |value| bytes(value).map(drop).ok_or_else(|| format!("`{value}` is not a size like 512m or 4g"))),
    ("engine.metastore.writable", check_flag),
    ("engine.optimizer", check_flag),
    ("engine.spill.directory", |_| Ok(())),
    ("engine.threads", |value| {
        value
            .parse()
            .ok()
            .filter(|count| (1..=1024).contains(count))
            .map(drop::<usize>)
            .ok_or_else(|| format!("`{value}` is not a number from 1 to 1024"))
    }),
    ("engine.warehouse", |_| Ok(())),
    (ZONE, |value| value.parse::<Zone>().map(drop)),
    ("spark.sql.sources.partitionOverwriteMode", |value| {
        ["static", "dynamic"]
            .contains(&value.to_ascii_lowercase().as_str())
            .then_some(())
            .ok_or_else(|| format!("`{value}` is neither `static` nor `dynamic`"))
    }),
    ("spark.sql.ansi.enabled", |value| {
        value.eq_ignore_ascii_case("false").then_some(()).ok_or_else(|| "ANSI mode is not supported".into())
    }),
    ("spark.sql.caseSensitive", |value| {
        value.eq_ignore_ascii_case("false").then_some(()).ok_or_else(|| "case-sensitive names are not supported".into())
    }),
];

fn check_flag(value: &str) -> Result<(), String> {
    value.to_ascii_lowercase().parse::<bool>().map(drop).map_err(|_| format!("`{value}` is neither true nor false"))
}

/// Reads a size such as `512m`, `1.5GB` or `4GiB`.
fn bytes(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit.trim_end_matches(['i', 'b']))?;
    Some(number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32))
        .filter(|size| *size >= 1.0)
        .map(|size| size as usize)
}

/// Whether a setting of that name holds a password or key.
pub(crate) fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['.', '_', '-'], "");
    ["secret", "password", "token", "credential", "accesskey", "authorization", "apikey", "accountkey"]
        .iter()
        .any(|word| name.contains(word))
}

/// The text without the user and password of any URL in it.
pub(crate) fn without_passwords(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"://[^/\s:]*:[^\s@]*@").ok());
    text.contains('@').then(|| USER.as_ref()).flatten().map_or(text.into(), |user| user.replace_all(text, "://***@"))
}

/// Settings and variables. A variable is kept as `hivevar:name`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings(Properties);

impl Settings {
    /// The one name under which each spelling of a setting is kept.
    fn canonical(key: &str) -> &str {
        match ["hiveconf:", "spark.hadoop.", "spark:", "sparkconf:"]
            .iter()
            .fold(key.trim(), |key, prefix| key.strip_prefix(prefix).unwrap_or(key))
        {
            "hive.local.time.zone" => ZONE,
            "metastore.thrift.uris" => "hive.metastore.uris",
            key => key,
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (Self::canonical(key), value.trim());
        // Hive's word for the machine's zone, which is its default.
        if key == ZONE && value.eq_ignore_ascii_case("local") {
            self.0.remove(key);
            return Ok(());
        }
        match CHECKED.iter().find(|(known, _)| *known == key) {
            Some((_, check)) => check(value).map_err(|problem| Error::invalid(format!("{key}: {problem}")))?,
            None if key.starts_with("engine.") => {
                return Err(Error::invalid(format!("there is no setting `{key}`"))
                    .suggesting(key, CHECKED.iter().map(|(known, _)| known)));
            }
            None if key.starts_with("env:") => return Err(Error::invalid("an environment variable cannot be set")),
            None => {}
        }
        self.0.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.0.insert(format!("{VARIABLE}{name}"), value.to_owned());
    }

    /// Gives one setting, or all but the variables, the value that it has in `initial`.
    pub fn reset(&mut self, key: Option<&str>, initial: &Self) {
        let is_meant = |known: &str| key.map_or(!known.starts_with(VARIABLE), |key| known == Self::canonical(key));
        self.0.retain(|known, _| !is_meant(known));
        self.0.extend(initial.0.clone().into_iter().filter(|(known, _)| is_meant(known)));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(Self::canonical(key)).map(String::as_str)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.to_ascii_lowercase().parse().ok()
    }

    /// What `${name}` stands for.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.get(&format!("{VARIABLE}{name}")).or_else(|| self.get(name)).map(str::to_owned);
        own.or_else(|| match name {
            "system:user.name" => Some(user()),
            "system:java.io.tmpdir" => Some(std::env::temp_dir().display().to_string()),
            _ => std::env::var(name.strip_prefix("env:")?).ok(),
        })
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|key| key.strip_prefix(VARIABLE).unwrap_or(key))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A value as `SET` prints it.
    pub fn shown(&self, key: &str) -> Option<String> {
        let is_redacted = self
            .get("spark.redaction.regex")
            .and_then(|pattern| Regex::new(pattern).ok())
            .is_some_and(|pattern| pattern.is_match(key));
        let value = self.variable(key)?;
        Some(if is_secret(key) || is_redacted { "***".into() } else { without_passwords(&value).into() })
    }

    /// The settings that start with `prefix`, without it.
    pub fn under(&self, prefix: &str) -> Properties {
        self.0.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.to_owned(), value.clone()))).collect()
    }

    pub fn dialect(&self) -> Dialect {
        self.get("engine.dialect").and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    pub fn semantics(&self) -> Semantics {
        let dialect = self.dialect();
        Semantics {
            dialect,
            zone: self.get(ZONE).and_then(|name| name.parse().ok()).unwrap_or_default(),
            integer_timestamps_in_seconds: self
                .flag("hive.int.timestamp.conversion.in.seconds")
                .unwrap_or(dialect == Dialect::Spark),
        }
    }

    pub fn memory(&self) -> Option<usize> {
        self.get("engine.memory").and_then(bytes)
    }

    pub fn threads(&self) -> usize {
        self.get("engine.threads")
            .and_then(|count| count.parse().ok())
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
}

pub(crate) fn user() -> String {
    ["HADOOP_USER_NAME", "USER", "LOGNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "anonymous".into())
}
