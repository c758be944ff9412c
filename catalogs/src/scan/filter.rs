use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::datatypes::SchemaRef;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, ScalarValue};
use datafusion::physical_expr::utils::{Guarantee, LiteralGuarantee, collect_columns};
use datafusion::physical_expr::{PhysicalExpr, conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;

/// Conditions that a query's rows must pass, used to skip what cannot hold such rows.
/// Whatever cannot be decided is kept.
#[derive(Debug, Clone)]
pub struct Filter {
    schema: SchemaRef,
    conditions: Vec<Arc<dyn PhysicalExpr>>,
}

/// What is known of one column in each of several containers. A NULL entry means unknown.
#[derive(Debug, Default)]
pub struct Bounds {
    pub min: Option<ArrayRef>,
    pub max: Option<ArrayRef>,
    pub null_counts: Option<ArrayRef>,
}

impl Filter {
    pub fn new(schema: SchemaRef, conditions: impl IntoIterator<Item = Arc<dyn PhysicalExpr>>) -> Self {
        Self { schema, conditions: conditions.into_iter().filter(|condition| !is_volatile(condition)).collect() }
    }

    pub(super) fn conditions(&self) -> &[Arc<dyn PhysicalExpr>] {
        &self.conditions
    }

    /// Which containers may match, given the columns that hold a single value in each.
    pub fn by_values(&self, containers: usize, values: &HashMap<usize, ArrayRef>) -> Vec<bool> {
        let mut keep = vec![true; containers];
        let is_known = |condition: &&Arc<dyn PhysicalExpr>| {
            collect_columns(condition).iter().all(|column| values.contains_key(&column.index()))
        };
        for condition in self.conditions.iter().filter(is_known) {
            let columns = self.schema.fields().iter().enumerate().map(|(index, field)| {
                values.get(&index).cloned().unwrap_or_else(|| new_null_array(field.data_type(), containers))
            });
            let options = RecordBatchOptions::new().with_row_count(Some(containers));
            let passes = RecordBatch::try_new_with_options(self.schema.clone(), columns.collect(), &options)
                .ok()
                .and_then(|batch| condition.evaluate(&batch).ok()?.into_array(containers).ok());
            if let Some(passes) = passes.as_ref().and_then(|passes| passes.as_boolean_opt()) {
                keep.iter_mut().zip(passes).for_each(|(keep, passes)| *keep &= passes == Some(true));
            }
        }
        keep
    }

    /// Which containers may match, given their row counts and the bounds of any column.
    pub fn by_bounds(&self, row_counts: ArrayRef, bounds: impl Fn(usize) -> Bounds) -> Vec<bool> {
        let containers = row_counts.len();
        let pruned = (!self.conditions.is_empty() && containers > 0).then(|| {
            let condition = conjunction(self.conditions.clone());
            let columns = collect_columns(&condition)
                .into_iter()
                .map(|column| (column.name().to_owned(), bounds(column.index())));
            let statistics = Statistics { row_counts, columns: columns.collect() };
            let predicate = PruningPredicateBuilder::new().with_file_schema(self.schema.clone()).build(condition)?;
            predicate.prune(&statistics).ok()
        });
        pruned.flatten().unwrap_or_else(|| vec![true; containers])
    }

    /// The only values that a column can have in a matching row, if the conditions list them.
    pub fn allowed_values(&self, column: usize) -> Option<ArrayRef> {
        let name = self.schema.field(column).name();
        let guarantees = LiteralGuarantee::analyze(&conjunction(self.conditions.clone()));
        let listed =
            guarantees.into_iter().find(|found| found.guarantee == Guarantee::In && found.column.name == *name)?;
        ScalarValue::iter_to_array(listed.literals).ok()
    }
}

struct Statistics {
    row_counts: ArrayRef,
    columns: HashMap<String, Bounds>,
}

impl PruningStatistics for Statistics {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.columns.get(&column.name)?.min.clone()
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.columns.get(&column.name)?.max.clone()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        self.columns.get(&column.name)?.null_counts.clone()
    }

    fn num_containers(&self) -> usize {
        self.row_counts.len()
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(self.row_counts.clone())
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
