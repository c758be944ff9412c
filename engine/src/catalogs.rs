//! The catalogs that the settings describe. Each is opened when a statement first names it.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hiveql_catalogs::hive::{Metastore, ThriftMetastore};
use hiveql_catalogs::storage::{S3Settings, Storage};
use hiveql_catalogs::{Properties, Warehouse, iceberg};
use itertools::Itertools;
use tempfile::TempDir;

use crate::error::{Error, ErrorKind, Result};
use crate::settings::{Settings, without_passwords};

pub const HIVE: &str = "hive";
pub const LAKE: &str = "lake";
/// Holds the session's temporary tables. No statement can name it.
pub const TEMPORARY: &str = "temporary tables";

/// A database. One with no catalog is looked for in the default catalog, and then in Hive's.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Namespace {
    pub catalog: Option<String>,
    pub levels: Vec<String>,
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.catalog.iter().chain(&self.levels).format("."))
    }
}

pub struct Catalogs {
    pub metastore: Arc<dyn Metastore>,
    /// For Hive's tables, and the files that statements name.
    pub storage: Arc<Storage>,
    pub default: String,
    metastore_uris: Option<String>,
    warehouse: Warehouse,
    configured: HashMap<String, Properties>,
    open: Mutex<HashMap<String, iceberg::Catalog>>,
    temporary: Arc<OnceLock<(TempDir, iceberg::Catalog)>>,
}

impl Catalogs {
    /// The prefixes of the settings that decide what the catalogs are.
    pub const SETTINGS: &[&str] = &[
        "spark.sql.catalog.",
        "spark.sql.defaultCatalog",
        "hive.metastore.uris",
        "fs.",
        "engine.warehouse",
        "engine.metastore.",
    ];

    /// The temporary tables of `previous` live on.
    pub fn new(settings: &Settings, previous: Option<&Self>) -> Result<Self> {
        let warehouse = Warehouse::new(settings.get("engine.warehouse").unwrap_or("warehouse"))?;
        let mut configured = HashMap::from([(LAKE.to_owned(), Properties::new())]);
        for (key, value) in settings.under("spark.sql.catalog.") {
            let (name, property) = key.split_once('.').unwrap_or((&key, ""));
            configured.entry(name.to_owned()).or_default().insert(property.to_owned(), value);
        }
        configured.retain(|name, _| !matches!(name.as_str(), HIVE | "spark_catalog"));
        let metastore_uris = settings
            .get("hive.metastore.uris")
            .filter(|uris| !uris.is_empty())
            .map(|uris| without_passwords(uris).into_owned());
        let metastore: Arc<dyn Metastore> = match &metastore_uris {
            Some(uris) => {
                Arc::new(ThriftMetastore::new(uris, settings.flag("engine.metastore.writable") == Some(true)))
            }
            None => Arc::new(warehouse.clone()),
        };
        let hadoop = settings.under("fs.").into_iter().map(|(key, value)| (format!("fs.{key}"), value));
        Ok(Self {
            storage: Storage::new(S3Settings::hadoop(hadoop.collect())),
            default: settings
                .get("spark.sql.defaultCatalog")
                .map_or(LAKE, |name| if name == "spark_catalog" { HIVE } else { name })
                .to_owned(),
            temporary: previous.map(|previous| previous.temporary.clone()).unwrap_or_default(),
            open: Mutex::default(),
            metastore,
            metastore_uris,
            warehouse,
            configured,
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.configured.keys().cloned().chain([HIVE.to_owned()]).sorted().collect()
    }

    /// The catalog that a user's spelling stands for.
    pub fn canonical(&self, name: &str) -> Option<String> {
        self.names().into_iter().find(|known| {
            known.eq_ignore_ascii_case(name) || (known == HIVE && name.eq_ignore_ascii_case("spark_catalog"))
        })
    }

    /// The catalogs to look in, in order.
    pub fn search_path(&self, namespace: &Namespace) -> Vec<String> {
        namespace
            .catalog
            .clone()
            .map_or_else(|| [self.default.clone(), HIVE.to_owned()].into_iter().dedup().collect(), |named| vec![named])
    }

    pub fn iceberg(&self, name: &str) -> Result<iceberg::Catalog> {
        if name == TEMPORARY {
            return self.temporary();
        }
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if !open.contains_key(name) {
            let missing = || {
                Error::new(
                    ErrorKind::NotFound,
                    format!("there is no catalog `{name}`; set spark.sql.catalog.{name}.uri"),
                )
            };
            open.insert(
                name.to_owned(),
                iceberg::Catalog::open(name, self.configured.get(name).ok_or_else(missing)?.clone(), &self.warehouse)?,
            );
        }
        Ok(open[name].clone())
    }

    pub fn has_temporary_tables(&self) -> bool {
        self.temporary.get().is_some()
    }

    fn temporary(&self) -> Result<iceberg::Catalog> {
        if let Some((_, catalog)) = self.temporary.get() {
            return Ok(catalog.clone());
        }
        let folder = TempDir::with_prefix("engine-").map_err(|error| {
            Error::new(ErrorKind::Service, format!("cannot make a temporary folder: {error}; check TMPDIR"))
        })?;
        let catalog = iceberg::Catalog::open("temporary", Properties::new(), &Warehouse::new(folder.path())?)?;
        Ok(self.temporary.get_or_init(|| (folder, catalog)).1.clone())
    }

    /// A catalog with the setting that says where it is, for when something is not found in it.
    pub fn describe(&self, name: &str) -> String {
        let (setting, value) = match name {
            HIVE => ("hive.metastore.uris".to_owned(), self.metastore_uris.as_ref()),
            _ => (
                format!("spark.sql.catalog.{name}.uri"),
                self.configured.get(name).and_then(|properties| properties.get("uri")),
            ),
        };
        value.map_or_else(
            || format!("{name} (embedded, as {setting} is not set)"),
            |value| format!("{name} ({setting} is {})", without_passwords(value)),
        )
    }

    pub async fn databases(&self, catalog: &str) -> Result<Vec<String>> {
        Ok(if catalog == HIVE {
            self.metastore.databases().await?
        } else {
            self.iceberg(catalog)?.namespaces().await?
        })
    }

    pub async fn has_database(&self, catalog: &str, levels: &[String]) -> Result<bool> {
        Ok(if catalog == HIVE {
            self.databases(HIVE).await?.contains(&levels.join(".").to_lowercase())
        } else {
            self.iceberg(catalog)?.has_namespace(levels).await?
        })
    }

    /// The tables and views of a database.
    pub async fn tables(&self, catalog: &str, levels: &[String]) -> Result<Vec<String>> {
        if catalog == HIVE {
            return Ok(self.metastore.tables(&levels.join(".").to_lowercase()).await?);
        }
        let catalog = self.iceberg(catalog)?;
        Ok([catalog.tables(levels).await?, catalog.views(levels).await?].concat())
    }
}
