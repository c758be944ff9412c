use std::sync::Arc;

use datafusion::catalog::{TableFunctionImpl, TableProvider};
use datafusion::functions_table::generate_series::RangeFunc;
use datafusion::logical_expr::lit;

use crate::error::Result;

/// Spark's `range`: the integers from `start` up to, but without, `end`.
pub fn range(start: i64, end: i64, step: i64) -> Result<Arc<dyn TableProvider>> {
    #[expect(deprecated, reason = "the newer call wants a session, which binding does not have")]
    Ok(RangeFunc {}.call(&[lit(start), lit(end), lit(step)])?)
}
