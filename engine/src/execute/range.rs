use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::functions_table::generate_series::{GenSeriesArgs, GenerateSeriesTable};
use hiveql_types::Column;

/// Spark's `range`: the integers from `start` up to, but without, `end`.
pub fn range(column: &Column, start: i64, end: i64, step: i64) -> Arc<dyn TableProvider> {
    let series = GenSeriesArgs::Int64Args { start, end, step, include_end: false, name: "range" };
    Arc::new(GenerateSeriesTable::new(Column::schema([column]), series))
}
