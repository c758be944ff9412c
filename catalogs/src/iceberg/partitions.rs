//! Hive's view of an Iceberg table: its identity-partitioned columns, and named partitions that may be empty.

use std::collections::BTreeMap;

use datafusion::common::ScalarValue;
use hiveql_types::Column;
use iceberg::TableUpdate;
use iceberg::spec::Transform;
use itertools::Itertools;

use super::snapshot::Change;
use super::{Replace, Table};
use crate::Result;
use crate::hive::partition_name;
use crate::write::Uncommitted;

/// Iceberg knows no partition without files, so each one that was added by name is a property with this prefix.
pub(super) const EMPTY_PARTITION: &str = "hiveql.partition.";

impl Table {
    /// The indexes of the columns that the table is partitioned by as they are.
    pub fn partition_columns(&self) -> Vec<usize> {
        let fields = self.metadata().default_partition_spec().fields().iter();
        fields
            .filter(|field| field.transform == Transform::Identity)
            .filter_map(|field| self.column_of(field.source_id))
            .collect()
    }

    /// Each partition's values, by its Hive name.
    pub async fn partitions(&self) -> Result<Vec<(String, Vec<ScalarValue>)>> {
        let indexes = self.partition_columns();
        let columns: Vec<Column> = indexes.iter().map(|&index| self.columns[index].clone()).collect();
        let named = self
            .metadata()
            .properties()
            .keys()
            .filter_map(|key| key.strip_prefix(EMPTY_PARTITION))
            .map(str::to_owned)
            .collect_vec();
        let mut groups = vec![partition_name::values(&columns, &named, self.semantics)?];
        let manifests = self.manifests.list(self.metadata().current_snapshot(), self.metadata()).await?;
        for (manifest, entries) in manifests.iter().zip(self.manifests.all_live_entries(&manifests).await?) {
            let files = entries.iter().map(|entry| entry.data_file()).collect_vec();
            let mut values = self.identity_values(self.spec(manifest.partition_spec_id)?, &files)?;
            groups.extend(indexes.iter().map(|index| values.remove(index)).collect::<Option<Vec<_>>>());
        }
        let mut partitions = BTreeMap::<String, Vec<Vec<ScalarValue>>>::new();
        for arrays in groups {
            for row in 0..arrays.first().map_or(0, |array| array.len()) {
                let values: Vec<_> =
                    arrays.iter().map(|array| ScalarValue::try_from_array(array, row)).try_collect()?;
                partitions.entry(partition_name::join(&columns, &values, self.semantics)?).or_default().push(values);
            }
        }
        // NULL and the empty string share a name, but are two partitions here.
        Ok(partitions
            .into_iter()
            .flat_map(|(name, values)| values.into_iter().unique().map(move |values| (name.clone(), values)))
            .collect())
    }

    pub async fn add_partitions(&self, names: Vec<String>) -> Result<()> {
        self.delete(Replace::Nothing, names, true).await
    }

    /// Removes rows. The partitions in `names` then stay as empty ones, or are forgotten.
    pub async fn delete(&self, replace: Replace, names: Vec<String>, keep_names: bool) -> Result<()> {
        let change = Change { added: Vec::new(), replace, updates: self.naming_partitions(names, keep_names) };
        self.commit_files(change, &Uncommitted::new(self.state.storage.clone())).await
    }

    /// The updates that record these partitions, or forget them.
    pub(super) fn naming_partitions(&self, names: Vec<String>, record: bool) -> Vec<TableUpdate> {
        let keys = names.into_iter().map(|name| format!("{EMPTY_PARTITION}{name}"));
        let keys = keys.filter(|key| self.property(key).is_some() != record).collect_vec();
        match record {
            _ if keys.is_empty() => Vec::new(),
            true => {
                vec![TableUpdate::SetProperties { updates: keys.into_iter().map(|key| (key, String::new())).collect() }]
            }
            false => vec![TableUpdate::RemoveProperties { removals: keys }],
        }
    }
}
