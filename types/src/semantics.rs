use std::fmt;
use std::str::FromStr;

use crate::{Type, Zone};

/// Whose answer to give where Hive and Spark disagree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Hive 3.1.
    #[default]
    Hive,
    /// Spark 3.5, not in ANSI mode.
    Spark,
}

impl Dialect {
    /// What the word `TIMESTAMP` means.
    pub fn timestamp(self) -> Type {
        match self {
            Self::Hive => Type::Timestamp,
            Self::Spark => Type::Instant,
        }
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "hive" => Ok(Self::Hive),
            "spark" => Ok(Self::Spark),
            _ => Err(format!("`{name}` is not a dialect; use `hive` or `spark`")),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Hive => "hive",
            Self::Spark => "spark",
        })
    }
}

/// The settings that change the value of an expression.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Semantics {
    pub dialect: Dialect,
    pub zone: Zone,
    /// Whether an integer cast to a timestamp counts seconds rather than milliseconds.
    pub integer_timestamps_in_seconds: bool,
}

impl Semantics {
    pub fn is_hive(&self) -> bool {
        self.dialect == Dialect::Hive
    }
}
