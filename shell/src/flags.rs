use std::path::PathBuf;

use hiveql_engine::{Session, SessionBuilder};

use crate::output::Format;

/// Runs HiveQL and Spark SQL on Apache Iceberg and Hive tables. With neither -e nor -f, it reads statements
/// from standard input.
#[derive(clap::Parser)]
#[command(name = "engine", version)]
pub struct Flags {
    /// Run these statements
    #[arg(short, value_name = "SQL", allow_hyphen_values = true, conflicts_with = "file")]
    pub execute: Option<String>,
    /// Run the statements in this file
    #[arg(short, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// Give ${NAME} a value
    #[arg(long, short = 'd', visible_alias = "define", value_name = "NAME=VALUE")]
    hivevar: Vec<String>,
    /// Set a setting
    #[arg(long, visible_alias = "hiveconf", value_name = "KEY=VALUE")]
    conf: Vec<String>,
    /// Read settings from a properties file, such as spark-defaults.conf
    #[arg(long, value_name = "FILE")]
    properties_file: Option<PathBuf>,
    /// Start in this database
    #[arg(long, value_name = "DB")]
    pub database: Option<String>,
    /// The folder of the embedded catalogs [default: ./warehouse]
    #[arg(long, value_name = "DIR")]
    warehouse: Option<PathBuf>,
    /// Whose answers to give where the two differ [default: hive]
    #[arg(long, value_parser = ["hive", "spark"])]
    dialect: Option<String>,
    /// How to print results
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// Print only errors on standard error
    #[arg(short = 'S', long)]
    pub silent: bool,
    /// Go on after a statement fails, and exit with 1 at the end
    #[arg(long)]
    pub continue_on_error: bool,
}

/// The text is not shown when it is wrong, as it may be a secret.
fn pair<'a>(flag: &str, text: &'a str) -> Result<(&'a str, &'a str), String> {
    text.split_once('=').ok_or_else(|| format!("{flag} needs a name, `=` and a value"))
}

impl Flags {
    pub fn session(&self) -> Result<SessionBuilder, String> {
        let mut builder =
            self.properties_file.iter().fold(Session::builder().default_files(), SessionBuilder::properties_file);
        for text in &self.conf {
            let (key, value) = pair("--conf", text)?;
            builder = builder.set(key, value);
        }
        for text in &self.hivevar {
            let (name, value) = pair("--hivevar", text)?;
            builder = builder.variable(name, value);
        }
        let builder = self.warehouse.iter().fold(builder, SessionBuilder::warehouse);
        Ok(self.dialect.iter().fold(builder, |builder, dialect| builder.set("engine.dialect", dialect)))
    }
}
