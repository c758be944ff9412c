//! Writes into a Hive table's folders. Files are written under hidden names and switched in last,
//! so a statement may read its own target, and one that fails while writing changes nothing.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::ScalarValue;
use hiveql_types::{Column, Type};
use itertools::Itertools;
use parquet::basic::Compression;
use uuid::Uuid;

use super::format::Kind;
use super::{Table, partition_name};
use crate::formats::{ParquetEncoder, TextEncoder};
use crate::write::{self, Destination, Encoder, Rows, Uncommitted};
use crate::{Error, Result};

const FILE_SIZE: u64 = 512 << 20;
const ROW_GROUP_SIZE: usize = 128 << 20;

impl Table {
    /// Adds rows. With `overwrite`, they replace the partitions that they fall in. The partitions in `named`
    /// count as written even if no row falls in them.
    pub async fn insert(self: &Arc<Self>, rows: Rows, overwrite: bool, named: Vec<String>) -> Result<()> {
        self.check_plain()?;
        self.encoder(&RecordBatch::new_empty(Column::schema(&self.descriptor.files.columns)))?;
        let uncommitted = Uncommitted::new(self.storage.clone());
        let columns = &self.descriptor.partition_columns;
        uncommitted
            .scope(async {
                let named = if columns.is_empty() { vec![String::new()] } else { named };
                let mut staged: BTreeMap<String, Vec<String>> =
                    named.into_iter().map(|name| (name, Vec::new())).collect();
                for file in write::write(rows, self.clone(), &uncommitted).await? {
                    let name = partition_name::join(columns, &file.partition, self.semantics)?;
                    staged.entry(name).or_default().push(file.location);
                }
                self.switch(staged, overwrite).await
            })
            .await
    }

    async fn switch(&self, staged: BTreeMap<String, Vec<String>>, overwrite: bool) -> Result<()> {
        let table = &self.descriptor;
        let names = staged.keys().filter(|name| !name.is_empty()).cloned().collect_vec();
        let existing = if names.is_empty() { Vec::new() } else { self.metastore.partitions(table, &names).await? };
        if let Some(odd) = existing
            .iter()
            .find(|found| found.files.layout != table.files.layout || found.files.columns != table.files.columns)
        {
            return Err(Error::Unsupported(format!(
                "the partition {} has a layout of its own, and cannot be written",
                odd.name
            )));
        }
        let mut replaced = Vec::new();
        for (name, files) in &staged {
            let own = existing.iter().find(|found| found.name == *name).map(|found| found.files.location.clone());
            let folder = own.unwrap_or_else(|| self.default_location(name));
            let folder = folder.trim_end_matches('/');
            if overwrite {
                replaced.extend(self.list(folder).await?.into_iter().map(|file| file.location));
            }
            for location in files {
                let name = location.rsplit_once("/.").map_or(location.as_str(), |(_, name)| name);
                self.storage.file(location)?.rename(&self.storage.file(&format!("{folder}/{name}"))?).await?;
            }
        }
        self.storage.delete_all(replaced).await?;
        let existing: HashSet<_> = existing.into_iter().map(|found| found.name).collect();
        let added = names.into_iter().filter(|name| !existing.contains(name)).map(|name| (name, None)).collect_vec();
        if added.is_empty() { Ok(()) } else { self.add_partitions(added).await }
    }

    fn encoder(&self, sample: &RecordBatch) -> Result<Box<dyn Encoder>> {
        let files = &self.descriptor.files;
        // Hive 3 reads these only in Parquet's older encodings, which the writer lacks.
        let is_unreadable =
            |ty: &Type| matches!(ty, Type::Timestamp | Type::Instant | Type::Decimal(..=18, _) | Type::Union(_));
        let unreadable = files.columns.iter().find(|column| column.ty.contains(&is_unreadable));
        match (files.layout.kind()?, unreadable.filter(|_| !self.descriptor.database.is_empty())) {
            (Kind::Text, _) => Ok(Box::new(TextEncoder::new(files.layout.text(
                &files.columns,
                &self.descriptor.properties,
                self.semantics,
            )?)?)),
            (Kind::Parquet, None) => Ok(Box::new(ParquetEncoder::new(sample, Compression::SNAPPY, ROW_GROUP_SIZE)?)),
            (Kind::Parquet, Some(column)) => Err(Error::Unsupported(format!(
                "writing {} to a Hive table in Parquet is not supported yet",
                column.ty
            ))),
            (Kind::Orc, _) => Err(Error::Unsupported("writing ORC files is not supported yet".into())),
        }
    }
}

impl Destination for Table {
    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        Ok(batch.columns()[self.descriptor.files.columns.len()..].to_vec())
    }

    fn stored(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = &self.descriptor.files.columns;
        Ok(RecordBatch::try_new(Column::schema(columns), batch.columns()[..columns.len()].to_vec())?)
    }

    fn create(&self, _: &[ScalarValue], sample: &RecordBatch) -> Result<(String, Box<dyn Encoder>)> {
        Ok((self.default_location(&format!(".part-{}", Uuid::new_v4())), self.encoder(sample)?))
    }

    fn file_size(&self) -> u64 {
        FILE_SIZE
    }
}
