//! From a snapshot to the files that a query must read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::Int32Type;
use async_trait::async_trait;
use datafusion::common::ScalarValue;
use hiveql_types::{Column, Type};
use iceberg::spec::{
    self, DataFileFormat, Datum, ManifestContentType, ManifestFile, NameMapping, PartitionSpec,
    PrimitiveLiteral as Value, PrimitiveType, Transform,
};
use itertools::Itertools;

use super::value::{self, partition_value};
use super::{Table, schema, transform};
use crate::formats::{Format, Owner, Parquet, Wanted};
use crate::scan::{Bounds, DataFile, FileTable, Filter, Origin};
use crate::{Error, Result};

#[async_trait]
impl FileTable for Table {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    async fn files(&self, filter: &Filter) -> Result<Vec<DataFile>> {
        let metadata = self.metadata();
        schema::check_readable(metadata.current_schema()).map_err(|reason| self.unsupported(reason))?;
        let mut manifests = self.manifests.list(metadata.current_snapshot(), metadata).await?;
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
        if manifests.iter().any(|manifest| manifest.content == ManifestContentType::Deletes) {
            return Err(self.unsupported("it has delete files, which are not supported yet"));
        }
        let keep = self.manifests_that_may_match(&manifests, filter);
        // Oldest first, so that a small table's rows come in the order of their insertion.
        let manifests =
            manifests.into_iter().zip(keep).filter_map(|(manifest, keep)| keep.then_some(manifest)).rev().collect_vec();
        let entries = self.manifests.all_live_entries(&manifests).await?;

        let format: Arc<dyn Format> =
            Arc::new(Parquet { owner: Owner::Iceberg, semantics: self.semantics, by_position: false });
        let origins = self.origins()?;
        let mut planned = Vec::new();
        for (spec_id, group) in &manifests.iter().zip(&entries).chunk_by(|(manifest, _)| manifest.partition_spec_id) {
            let spec = self.spec(spec_id)?;
            let files = group.flat_map(|(_, entries)| entries.iter().map(|entry| entry.data_file())).collect_vec();
            let identities = self.identity_values(spec, &files)?;
            let keep = self.files_that_may_match(spec, &files, &identities, filter)?;
            for (row, file) in files.into_iter().enumerate().filter(|(row, _)| keep[*row]) {
                if file.file_format() != DataFileFormat::Parquet || file.key_metadata().is_some() {
                    let kind =
                        if file.key_metadata().is_some() { "encrypted".into() } else { file.file_format().to_string() };
                    return Err(self.unsupported(format!("it has {kind} data files, which are not supported yet")));
                }
                // Imported files lack their partition columns, so those always come from the manifest.
                let origin = |(index, origin): (usize, &Origin)| match identities.get(&index) {
                    Some(values) => ScalarValue::try_from_array(values, row).map(Origin::Constant),
                    None => Ok(origin.clone()),
                };
                let columns = if identities.is_empty() {
                    origins.clone()
                } else {
                    origins.iter().enumerate().map(origin).try_collect()?
                };
                let (size, rows) = (file.file_size_in_bytes(), Some(file.record_count()));
                planned.push(DataFile {
                    file: self.state.storage.file(file.file_path())?,
                    size,
                    rows,
                    format: format.clone(),
                    columns,
                });
            }
        }
        Ok(planned)
    }
}

impl Table {
    pub(super) fn spec(&self, id: i32) -> Result<&PartitionSpec> {
        let spec = self.metadata().partition_spec_by_id(id).map(Arc::as_ref);
        spec.ok_or_else(|| {
            Error::Invalid(format!("a manifest of `{}` names the unknown partition spec {id}", self.name()))
        })
    }

    fn field(&self, column: usize) -> &spec::NestedField {
        &self.metadata().current_schema().as_struct().fields()[column]
    }

    /// Whether the column's partition values and bounds compare as its SQL values do.
    fn is_prunable(&self, column: usize) -> bool {
        !matches!(self.field(column).field_type.as_primitive_type(), None | Some(PrimitiveType::Uuid))
    }

    fn origins(&self) -> Result<Arc<[Origin]>> {
        let mapping: Option<NameMapping> =
            self.property("schema.name-mapping.default").map(serde_json::from_str).transpose()?;
        let origins = self.columns.iter().enumerate().map(|(index, column)| {
            let mapping = mapping.as_ref().map(|mapping| mapping.fields().iter().collect());
            Origin::File(Arc::new(schema::wanted(
                self.field(index),
                Wanted::by_name(&column.name, index, &column.ty),
                mapping,
            )))
        });
        Ok(origins.collect())
    }

    /// For each column that `spec` partitions by as it is, its value in each file.
    pub(super) fn identity_values(
        &self,
        spec: &PartitionSpec,
        files: &[&spec::DataFile],
    ) -> Result<HashMap<usize, ArrayRef>> {
        let identities = spec.fields().iter().enumerate().filter(|(_, field)| field.transform == Transform::Identity);
        let identities = identities.filter_map(|(place, field)| Some((place, self.column_of(field.source_id)?)));
        let arrays = identities.filter(|(_, column)| self.is_prunable(*column)).map(|(place, column)| {
            let values = files.iter().map(|file| partition_value(file.partition(), place));
            let ty = &self.columns[column].ty;
            let values = value::array(values, ty)?;
            Ok((
                column,
                if matches!(ty, Type::Char(_)) {
                    hiveql_types::cast::cast(&values, &Type::String, ty, self.semantics)?
                } else {
                    values
                },
            ))
        });
        arrays.collect()
    }

    /// The least and greatest value of a column in each container, as arrays.
    fn bounds(&self, column: usize, containers: usize, bound: impl Fn(usize, bool) -> Option<Value>) -> Bounds {
        let ty = &self.columns[column].ty;
        // Other writers may pad a CHAR, and its bounds with it.
        let is_usable = self.is_prunable(column) && !matches!(ty, Type::Char(_));
        let [min, max] = [false, true].map(|greatest| {
            let values = (0..containers)
                .map(|container| bound(container, greatest).filter(|value| !value.is_nan()))
                .collect_vec();
            value::array(values.iter().map(Option::as_ref), ty).ok().filter(|_| is_usable)
        });
        Bounds { min, max, null_counts: None }
    }

    fn manifests_that_may_match(&self, manifests: &[ManifestFile], filter: &Filter) -> Vec<bool> {
        filter.by_bounds(Arc::new(UInt64Array::new_null(manifests.len())), |column| {
            let (source, ty) = (self.field(column), &self.columns[column].ty);
            self.bounds(column, manifests.len(), |index, greatest| {
                let manifest = &manifests[index];
                let mut fields =
                    self.spec(manifest.partition_spec_id).ok()?.fields().iter().zip(manifest.partitions.as_ref()?);
                fields.find_map(|(field, summary)| {
                    (field.source_id == source.id && !ty.is_floating()).then_some(())?;
                    let stored = if greatest { &summary.upper_bound } else { &summary.lower_bound };
                    let result = field.transform.result_type(&source.field_type).ok()?;
                    let value = Datum::try_from_bytes(stored.as_ref()?, result.as_primitive_type()?.clone()).ok()?;
                    transform::source_bound(field.transform, ty, value.literal(), greatest)
                })
            })
        })
    }

    fn files_that_may_match(
        &self,
        spec: &PartitionSpec,
        files: &[&spec::DataFile],
        identities: &HashMap<usize, ArrayRef>,
        filter: &Filter,
    ) -> Result<Vec<bool>> {
        let row_counts = Arc::new(UInt64Array::from_iter_values(files.iter().map(|file| file.record_count())));
        let mut keep = filter.by_bounds(row_counts, |column| {
            let (id, ty) = (self.field(column).id, &self.columns[column].ty);
            let bounds = self.bounds(column, files.len(), |index, greatest| {
                let file = files[index];
                // NaN sorts last in SQL, but is left out of the bounds.
                (!ty.is_floating() || file.nan_value_counts().get(&id) == Some(&0)).then_some(())?;
                let own = if greatest { file.upper_bounds() } else { file.lower_bounds() }
                    .get(&id)
                    .map(|bound| bound.literal().clone());
                own.or_else(|| {
                    let mut fields = spec.fields().iter().enumerate().filter(|(_, field)| field.source_id == id);
                    fields.find_map(|(place, field)| {
                        transform::source_bound(
                            field.transform,
                            ty,
                            partition_value(file.partition(), place)?,
                            greatest,
                        )
                    })
                })
            });
            let null_counts: UInt64Array =
                files.iter().map(|file| file.null_value_counts().get(&id).copied()).collect();
            Bounds { null_counts: self.is_prunable(column).then(|| Arc::new(null_counts) as _), ..bounds }
        });
        keep.iter_mut().zip(filter.by_values(files.len(), identities)).for_each(|(keep, matches)| *keep &= matches);
        for (place, field) in spec.fields().iter().enumerate() {
            if let Transform::Bucket(_) = field.transform
                && let Some(column) = self.column_of(field.source_id).filter(|column| self.is_prunable(*column))
                && !matches!(self.columns[column].ty, Type::Char(_))
                && let Some(allowed) = filter.allowed_values(column)
            {
                let buckets = transform::apply(field.transform, &allowed)?;
                let buckets: HashSet<i64> =
                    buckets.as_primitive::<Int32Type>().iter().flatten().map(i64::from).collect();
                for (keep, file) in keep.iter_mut().zip(files) {
                    *keep &= partition_value(file.partition(), place)
                        .and_then(value::integer)
                        .is_none_or(|bucket| buckets.contains(&bucket));
                }
            }
        }
        Ok(keep)
    }
}
