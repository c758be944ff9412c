//! The one snapshot producer: adds data files, and removes those of whole partitions.

use std::collections::{HashMap, HashSet};

use datafusion::common::ScalarValue;
use iceberg::io::FileIO;
use iceberg::spec::*;
use iceberg::{TableRequirement, TableUpdate};
use itertools::Itertools;
use uuid::Uuid;

use super::Table;
use super::catalog::State;
use super::commit::Attempt;
use super::value::{self, partition_value, widened};
use crate::write::Uncommitted;
use crate::{Error, Result};

/// The rows that a write removes.
#[derive(Debug, Clone, Default)]
pub enum Replace {
    #[default]
    Nothing,
    /// The partitions that get new rows. Hive's buckets are no partitions: with `all_buckets`, they go together.
    Written { all_buckets: bool },
    /// The partitions where the identity-partitioned `columns` have one of these rows of values.
    /// With no columns and one empty row, that is the whole table.
    Partitions { columns: Vec<usize>, values: Vec<Vec<ScalarValue>> },
}

pub struct Change {
    pub added: Vec<DataFile>,
    pub replace: Replace,
    /// Other updates for the same commit.
    pub updates: Vec<TableUpdate>,
}

/// Partitions, as values of some partition fields. Each field is known by its source and transform.
struct Scope {
    fields: Vec<(i32, Transform)>,
    values: HashSet<Vec<Option<PrimitiveLiteral>>>,
}

fn key(file: &DataFile, places: &[usize]) -> Vec<Option<PrimitiveLiteral>> {
    places.iter().map(|place| partition_value(file.partition(), *place).map(widened)).collect()
}

/// A manifest, and its entries that are in the scope and outside it.
type Divided = (ManifestFile, Vec<ManifestEntry>, Vec<ManifestEntry>);

impl Table {
    pub(super) async fn commit_files(&self, change: Change, files: &Uncommitted) -> Result<()> {
        let scope = self.scope(&change)?;
        let paths = |divided: &[Divided]| -> HashSet<String> {
            divided.iter().flat_map(|(_, inside, _)| inside).map(|entry| entry.file_path().to_owned()).collect()
        };
        let seen = &paths(&self.divide(&self.state.metadata, &scope).await?);
        let (change, scope) = (&change, &scope);
        self.commit(files, |base, own_files| async move {
            let divided = self.divide(&base.metadata, scope).await?;
            // Going on would drop rows that this statement never saw, or bring back rows that are gone.
            if paths(&divided) != *seen {
                return Err(Error::Conflict(format!(
                    "another writer changed the rows of `{}` that this statement replaces; nothing was written",
                    self.name()
                )));
            }
            let mut attempt = Attempt::default();
            if !change.added.is_empty() || !seen.is_empty() {
                attempt = Producer::new(self, &base, own_files).produce(change, divided).await?;
            }
            attempt.updates.extend(change.updates.iter().cloned());
            Ok(attempt)
        })
        .await
    }

    fn scope(&self, change: &Change) -> Result<Scope> {
        let metadata = self.metadata();
        Ok(match &change.replace {
            Replace::Nothing => Scope { fields: Vec::new(), values: HashSet::new() },
            Replace::Written { all_buckets } => {
                let counts = |field: &PartitionField| match field.transform {
                    Transform::Bucket(_) => !all_buckets,
                    other => other != Transform::Void,
                };
                let fields = metadata.default_partition_spec().fields();
                let places = fields.iter().positions(counts).collect_vec();
                let unpartitioned = places.is_empty().then(Vec::new);
                Scope {
                    fields: places.iter().map(|&place| (fields[place].source_id, fields[place].transform)).collect(),
                    values: change.added.iter().map(|file| key(file, &places)).chain(unpartitioned).collect(),
                }
            }
            Replace::Partitions { columns, values } => {
                let fields = metadata.current_schema().as_struct().fields();
                let literal = |value| value::literal(value).map(|value| value.as_ref().map(widened));
                Scope {
                    fields: columns.iter().map(|&column| (fields[column].id, Transform::Identity)).collect(),
                    values: values.iter().map(|row| row.iter().map(literal).try_collect()).collect::<Result<_>>()?,
                }
            }
        })
    }

    async fn divide(&self, metadata: &TableMetadata, scope: &Scope) -> Result<Vec<Divided>> {
        let mut manifests = self.manifests.list(metadata.current_snapshot(), metadata).await?;
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
        if scope.values.is_empty() {
            return Ok(manifests.into_iter().map(|manifest| (manifest, Vec::new(), Vec::new())).collect());
        }
        let entries = self.manifests.all_live_entries(&manifests).await?;
        let divided = manifests.into_iter().zip(entries).map(|(manifest, entries)| {
            let fields =
                metadata.partition_spec_by_id(manifest.partition_spec_id).map(|spec| spec.fields()).unwrap_or_default();
            let place = |wanted: &(i32, Transform)| {
                fields.iter().position(|field| (field.source_id, field.transform) == *wanted)
            };
            let places: Vec<usize> = scope.fields.iter().map(place).collect::<Option<_>>().ok_or_else(|| {
                self.unsupported(
                    "some of its files have an older partitioning, so single partitions cannot be replaced yet",
                )
            })?;
            let (inside, outside) =
                entries.iter().cloned().partition(|entry| scope.values.contains(&key(entry.data_file(), &places)));
            Ok((manifest, inside, outside))
        });
        divided.collect()
    }
}

struct Producer<'a> {
    table: &'a Table,
    base: &'a TableMetadata,
    files: Uncommitted,
    /// The library writes here, and we store the result ourselves.
    buffer: FileIO,
    snapshot_id: i64,
    /// It is told of no partition fields, as it panics when it prints an instant before 1970.
    summary: SnapshotSummaryCollector,
    changed_partitions: HashSet<Struct>,
}

impl<'a> Producer<'a> {
    fn new(table: &'a Table, base: &'a State, files: Uncommitted) -> Self {
        let (snapshot_id, summary) = (rand::random_range(1..i64::MAX), SnapshotSummaryCollector::default());
        let (buffer, changed_partitions) = (FileIO::new_with_memory(), HashSet::new());
        Self { table, base: &base.metadata, files, buffer, snapshot_id, summary, changed_partitions }
    }

    async fn produce(mut self, change: &Change, divided: Vec<Divided>) -> Result<Attempt> {
        let base = self.base;
        if base.format_version() > FormatVersion::V2 {
            return Err(self.table.unsupported("tables of format version 3 cannot be written yet"));
        }
        let mut manifests = Vec::new();
        if !change.added.is_empty() {
            let spec = self.table.metadata().default_partition_spec();
            let mut writer = self.manifest_writer(spec, ManifestContentType::Data)?;
            for file in &change.added {
                self.summary.add_file(file, base.current_schema().clone(), PartitionSpec::unpartition_spec().into());
                self.changed_partitions.insert(file.partition().clone());
                writer.add_file(file.clone(), UNASSIGNED_SEQUENCE_NUMBER)?;
            }
            manifests.push(self.store_manifest(writer).await?);
        }
        let removes = divided.iter().any(|(_, removed, _)| !removed.is_empty());
        for (manifest, removed, kept) in divided {
            manifests.push(if removed.is_empty() { manifest } else { self.rewrite(&manifest, removed, kept).await? });
        }
        let operation = match (&change.replace, change.added.is_empty() && removes) {
            (Replace::Nothing, _) => Operation::Append,
            (_, true) => Operation::Delete,
            (_, false) => Operation::Overwrite,
        };
        let parent = base.current_snapshot();
        let snapshot = Snapshot::builder()
            .with_snapshot_id(self.snapshot_id)
            .with_parent_snapshot_id(base.current_snapshot_id())
            .with_sequence_number(base.next_sequence_number())
            .with_timestamp_ms(
                chrono::Utc::now().timestamp_millis().max(parent.map_or(0, |parent| parent.timestamp_ms() + 1)),
            )
            .with_manifest_list(self.store_list(manifests).await?)
            .with_summary(Summary { operation, additional_properties: self.summary_with_totals() })
            .with_schema_id(base.current_schema_id())
            .build();
        let reference = SnapshotReference::new(self.snapshot_id, self.main_retention()?);
        Ok(Attempt {
            requirements: vec![TableRequirement::RefSnapshotIdMatch {
                r#ref: MAIN_BRANCH.into(),
                snapshot_id: base.current_snapshot_id(),
            }],
            updates: vec![
                TableUpdate::AddSnapshot { snapshot },
                TableUpdate::SetSnapshotRef { ref_name: MAIN_BRANCH.into(), reference },
            ],
        })
    }

    /// Setting the branch also sets how long its snapshots are kept, which the library shows only in JSON.
    fn main_retention(&self) -> Result<SnapshotRetention> {
        let main = serde_json::to_value(self.base)?["refs"][MAIN_BRANCH].take();
        let main: Option<SnapshotReference> = serde_json::from_value(main)?;
        Ok(main.map_or(SnapshotRetention::branch(None, None, None), |main| main.retention))
    }

    async fn rewrite(
        &mut self,
        manifest: &ManifestFile,
        removed: Vec<ManifestEntry>,
        kept: Vec<ManifestEntry>,
    ) -> Result<ManifestFile> {
        let spec = self
            .base
            .partition_spec_by_id(manifest.partition_spec_id)
            .ok_or_else(|| self.table.unsupported("a partition spec is missing"))?;
        let mut writer = self.manifest_writer(spec, manifest.content)?;
        for entry in removed {
            let schema = self.base.current_schema().clone();
            self.summary.remove_file(&entry.data_file, schema, PartitionSpec::unpartition_spec().into());
            self.changed_partitions.insert(entry.data_file.partition().clone());
            writer.add_delete_file(
                entry.data_file,
                entry.sequence_number.unwrap_or_default(),
                entry.file_sequence_number,
            )?;
        }
        for ManifestEntry { data_file, snapshot_id, sequence_number, file_sequence_number, status: _ } in kept {
            writer.add_existing_file(
                data_file,
                snapshot_id.unwrap_or_default(),
                sequence_number.unwrap_or_default(),
                file_sequence_number,
            )?;
        }
        self.store_manifest(writer).await
    }

    fn manifest_writer(&self, spec: &PartitionSpec, content: ManifestContentType) -> Result<ManifestWriter> {
        let output =
            self.buffer.new_output(format!("{}/{}-m0.avro", self.base.metadata_location()?, Uuid::new_v4()))?;
        let builder = ManifestWriterBuilder::new(
            output,
            Some(self.snapshot_id),
            self.base.current_schema().clone(),
            spec.clone(),
        );
        Ok(match (self.base.format_version(), content) {
            (FormatVersion::V1, _) => builder.build_v1(),
            (_, ManifestContentType::Data) => builder.build_v2_data(),
            (_, ManifestContentType::Deletes) => builder.build_v2_deletes(),
        })
    }

    async fn store_manifest(&self, writer: ManifestWriter) -> Result<ManifestFile> {
        let manifest = writer.write_manifest_file().await?;
        self.store(&manifest.manifest_path).await?;
        Ok(manifest)
    }

    async fn store_list(&self, manifests: Vec<ManifestFile>) -> Result<String> {
        let (id, parent) = (self.snapshot_id, self.base.current_snapshot_id());
        let location = format!("{}/snap-{id}-{}.avro", self.base.metadata_location()?, Uuid::new_v4());
        let output = self.buffer.new_output(&location)?.writer().await?;
        let mut writer = match self.base.format_version() {
            FormatVersion::V1 => ManifestListWriter::v1(output, id, parent),
            _ => ManifestListWriter::v2(output, id, parent, self.base.next_sequence_number()),
        };
        writer.add_manifests(manifests.into_iter())?;
        writer.close().await?;
        self.store(&location).await?;
        Ok(location)
    }

    async fn store(&self, location: &str) -> Result<()> {
        self.files.add(location)?.write(self.buffer.new_input(location)?.read().await?).await
    }

    fn summary_with_totals(&self) -> HashMap<String, String> {
        let mut summary = self.summary.build();
        summary.insert("changed-partition-count".into(), self.changed_partitions.len().to_string());
        let number =
            |summary: &HashMap<String, String>, key: &str| summary.get(key).and_then(|text| text.parse::<u64>().ok());
        for (counted, removal) in [
            ("records", "deleted"),
            ("data-files", "deleted"),
            ("files-size", "removed"),
            ("delete-files", "removed"),
            ("position-deletes", "removed"),
            ("equality-deletes", "removed"),
        ] {
            let total = format!("total-{counted}");
            let before = self
                .base
                .current_snapshot()
                .map_or(Some(0), |parent| number(&parent.summary().additional_properties, &total));
            let [added, removed] =
                ["added", removal].map(|verb| number(&summary, &format!("{verb}-{counted}")).unwrap_or(0));
            summary.extend(before.map(|before| (total, (before + added).saturating_sub(removed).to_string())));
        }
        summary
    }
}
