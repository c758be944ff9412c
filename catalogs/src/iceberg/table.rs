use std::sync::Arc;

use hiveql_types::{Column, Semantics};
use iceberg::spec::{SortDirection, TableMetadata};

use super::catalog::{State, read_metadata};
use super::manifests::Manifests;
use super::{Catalog, Definition, Name, PartitionBy, schema};
use crate::storage::{Storage, is_within};
use crate::{Error, Properties, Result};

/// One version of an Iceberg table.
#[derive(Debug)]
pub struct Table {
    /// A table that is known only by its metadata file has no catalog, and is read-only.
    catalog: Option<Catalog>,
    name: Name,
    pub(super) state: State,
    pub(super) columns: Vec<Column>,
    pub(super) semantics: Semantics,
    pub(super) manifests: Manifests,
}

impl Table {
    pub(super) fn new(catalog: Option<Catalog>, name: Name, state: State, semantics: Semantics) -> Self {
        let columns = schema::columns(state.metadata.current_schema(), state.metadata.properties());
        Self { catalog, name, columns, semantics, manifests: Manifests::new(state.storage.clone()), state }
    }

    pub async fn read_only(
        name: Name,
        metadata_file: &str,
        storage: Arc<Storage>,
        semantics: Semantics,
    ) -> Result<Self> {
        let metadata = Arc::new(read_metadata(&storage, metadata_file).await?);
        Ok(Self::new(None, name, State { metadata, location: Some(metadata_file.to_owned()), storage }, semantics))
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    pub fn catalog(&self) -> Result<&Catalog> {
        self.catalog
            .as_ref()
            .ok_or_else(|| self.unsupported("a Hive metastore tracks it, and such tables cannot be written yet"))
    }

    pub(super) fn metadata(&self) -> &TableMetadata {
        &self.state.metadata
    }

    pub fn location(&self) -> &str {
        self.metadata().location()
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.metadata().properties().get(name).map(String::as_str)
    }

    pub(super) fn number_property<T: std::str::FromStr>(&self, name: &str, default: T) -> Result<T> {
        self.property(name).map_or(Ok(default), |value| {
            value
                .trim()
                .parse()
                .map_err(|_| Error::Invalid(format!("the table property `{name}` must be a number, not `{value}`")))
        })
    }

    pub(super) fn unsupported(&self, reason: impl std::fmt::Display) -> Error {
        Error::Unsupported(format!("cannot use the table `{}`: {reason}", self.name))
    }

    /// The index of the top-level column with that field id.
    pub(super) fn column_of(&self, field_id: i32) -> Option<usize> {
        self.metadata().current_schema().as_struct().fields().iter().position(|field| field.id == field_id)
    }

    /// What would create an empty table like this one.
    pub fn definition(&self) -> Definition {
        let metadata = self.metadata();
        let name = |id: i32| metadata.current_schema().name_by_field_id(id).map(str::to_owned);
        let partitioning = metadata.default_partition_spec().fields().iter();
        let partitioning = partitioning
            .filter_map(|field| Some(PartitionBy { column: name(field.source_id)?, transform: field.transform }));
        let sort_order = metadata.default_sort_order().fields.iter();
        let sort_order =
            sort_order.filter_map(|field| Some((name(field.source_id)?, field.direction == SortDirection::Ascending)));
        let is_own = |key: &str| key.starts_with("hiveql.type.") || key.starts_with(super::partitions::EMPTY_PARTITION);
        let properties: Properties =
            metadata.properties().clone().into_iter().filter(|(key, _)| !is_own(key)).collect();
        Definition {
            columns: self.columns.clone(),
            partitioning: partitioning.collect(),
            sort_order: sort_order.collect(),
            location: None,
            properties,
        }
    }

    /// Every file that the table refers to inside its own location.
    pub(super) async fn owned_files(&self) -> Result<Vec<String>> {
        let metadata = self.metadata();
        if self.property("gc.enabled").is_some_and(|enabled| enabled.eq_ignore_ascii_case("false")) {
            return Ok(Vec::new());
        }
        let mut files: std::collections::HashSet<String> =
            metadata.metadata_log().iter().map(|entry| entry.metadata_file.clone()).collect();
        files.extend(self.state.location.clone());
        for snapshot in metadata.snapshots() {
            files.insert(snapshot.manifest_list().to_owned());
            for manifest in self.manifests.list(Some(snapshot), metadata).await? {
                if files.insert(manifest.manifest_path.clone()) {
                    files.extend(
                        self.manifests.live_entries(&manifest).await?.iter().map(|entry| entry.file_path().to_owned()),
                    );
                }
            }
        }
        Ok(files.into_iter().filter(|file| is_within(file, self.location())).collect())
    }
}
