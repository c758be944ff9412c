use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use datafusion::common::ScalarValue;
use futures::{StreamExt, TryStreamExt};
use hiveql_types::{Column, Semantics};
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::format::Kind;
use super::{Files, Metastore, PartitionDescriptor, TableDescriptor, partition_name};
use crate::formats::Wanted;
use crate::scan::{DataFile, FileTable, Filter, Origin};
use crate::storage::{CONCURRENT_REQUESTS, Listed, Storage};
use crate::{Error, Result};

/// A Hive table as one statement sees it: each folder is listed once, however often it is scanned.
#[derive(Debug)]
pub struct Table {
    pub(super) descriptor: TableDescriptor,
    pub(super) metastore: Arc<dyn Metastore>,
    pub(super) storage: Arc<Storage>,
    pub(super) semantics: Semantics,
    columns: Vec<Column>,
    partition_names: OnceCell<Vec<String>>,
    listings: Mutex<HashMap<String, Arc<OnceCell<Vec<Listed>>>>>,
}

impl Table {
    pub fn new(
        descriptor: TableDescriptor,
        metastore: Arc<dyn Metastore>,
        storage: Arc<Storage>,
        semantics: Semantics,
    ) -> Self {
        let columns = [descriptor.files.columns.as_slice(), &descriptor.partition_columns].concat();
        Self {
            descriptor,
            metastore,
            storage,
            semantics,
            columns,
            partition_names: OnceCell::new(),
            listings: Mutex::default(),
        }
    }

    pub fn descriptor(&self) -> &TableDescriptor {
        &self.descriptor
    }

    pub async fn partition_names(&self) -> Result<&[String]> {
        Ok(self.partition_names.get_or_try_init(|| self.metastore.partition_names(&self.descriptor)).await?)
    }

    /// Adds partitions by name, each in its own location or else under the table's.
    pub async fn add_partitions(&self, partitions: Vec<(String, Option<String>)>) -> Result<()> {
        let partitions = partitions.into_iter().map(|(name, location)| {
            let location = location.unwrap_or_else(|| self.default_location(&name));
            PartitionDescriptor { name, files: Files { location, ..self.descriptor.files.clone() } }
        });
        self.metastore.add_partitions(&self.descriptor, partitions.collect()).await
    }

    pub async fn drop_partitions(&self, names: Vec<String>) -> Result<()> {
        self.metastore.drop_partitions(&self.descriptor, names).await
    }

    pub(super) fn default_location(&self, partition: &str) -> String {
        format!("{}/{partition}", self.descriptor.files.location.trim_end_matches('/'))
    }

    /// Refuses the tables whose files do not mean what they seem to.
    pub(super) fn check_plain(&self) -> Result<()> {
        let TableDescriptor { database, name, properties, files, .. } = &self.descriptor;
        let property = |name: &str| properties.get(name).map(|value| value.to_ascii_lowercase());
        // Spark describes its own tables truly to Hive only where Hive can read them.
        let is_placeholder = !matches!(files.layout.kind(), Ok(Kind::Parquet | Kind::Orc))
            || (properties.contains_key("spark.sql.sources.schema.numPartCols")
                && property("spark.sql.partitionProvider").as_deref() != Some("catalog"));
        let feature = match (property("spark.sql.sources.provider"), properties.get("storage_handler")) {
            _ if property("transactional").as_deref() == Some("true") => "is transactional (ACID)".to_owned(),
            (_, Some(handler)) => format!("has the storage handler {handler}"),
            (Some(provider), _) if provider != "hive" && is_placeholder => {
                format!("is a Spark data-source table ({provider})")
            }
            _ => return Ok(()),
        };
        Err(Error::Unsupported(format!("the table `{database}.{name}` {feature}, which is not supported yet")))
    }

    /// The files that Hive would read: also those in subfolders, but none that is hidden.
    pub(super) async fn list(&self, location: &str) -> Result<Vec<Listed>> {
        let listing = self
            .listings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(location.to_owned())
            .or_default()
            .clone();
        // Only a path that a statement names may be a pattern.
        let is_named = self.descriptor.database.is_empty();
        let list = async || {
            if is_named { self.storage.list_matching(location).await } else { self.storage.list(location).await }
        };
        let files = listing.get_or_try_init(list).await?;
        let is_hidden = |name: &str| name.starts_with(['.', '_']);
        Ok(files.iter().filter(|file| !file.relative.split('/').any(is_hidden)).cloned().collect())
    }

    async fn data_files(&self, files: &Files, partition: Vec<ScalarValue>) -> Result<Vec<DataFile>> {
        let listed = self.list(&files.location).await?.into_iter().filter(|file| file.size > 0).collect_vec();
        if listed.is_empty() {
            return Ok(Vec::new());
        }
        let format = files.layout.reader(&files.columns, &self.descriptor.properties, self.semantics)?;
        // Only Hive's ORC reader sees the columns that were added to the table after the partition was made.
        let known = if files.layout.kind()? == Kind::Orc { usize::MAX } else { files.columns.len() };
        let stored =
            self.descriptor.files.columns.iter().enumerate().map(|(position, column)| match position < known {
                true => Ok(Origin::File(Arc::new(Wanted::by_name(&column.name, position, &column.ty)))),
                false => ScalarValue::try_new_null(&column.ty.arrow()).map(Origin::Constant),
            });
        let columns: Arc<[Origin]> = stored.chain(partition.into_iter().map(Origin::Constant).map(Ok)).try_collect()?;
        let files = listed.into_iter().map(|found| {
            let file = self.storage.file(&found.location)?;
            Ok(DataFile { file, size: found.size, rows: None, format: format.clone(), columns: columns.clone() })
        });
        files.collect()
    }
}

#[async_trait]
impl FileTable for Table {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    async fn files(&self, filter: &Filter) -> Result<Vec<DataFile>> {
        self.check_plain()?;
        let descriptor = &self.descriptor;
        if descriptor.partition_columns.is_empty() {
            return self.data_files(&descriptor.files, Vec::new()).await;
        }
        let names = self.partition_names().await?;
        let values = partition_name::values(&descriptor.partition_columns, names, self.semantics)?;
        let keep = filter.by_values(names.len(), &(descriptor.files.columns.len()..).zip(values.clone()).collect());
        let rows: HashMap<&str, usize> =
            (0..names.len()).filter(|row| keep[*row]).map(|row| (names[row].as_str(), row)).collect();
        let wanted = rows.keys().map(|&name| name.to_owned()).sorted().collect_vec();
        let mut partitions = self.metastore.partitions(descriptor, &wanted).await?;
        partitions.sort_by(|left, right| left.name.cmp(&right.name));
        let (values, rows) = (&values, &rows);
        let listings = partitions.into_iter().map(|partition| async move {
            let values = values.iter().map(|column| ScalarValue::try_from_array(column, rows[partition.name.as_str()]));
            let values = values.try_collect()?;
            self.data_files(&partition.files, values).await
        });
        futures::stream::iter(listings.collect_vec()).buffered(CONCURRENT_REQUESTS).try_concat().await
    }
}
