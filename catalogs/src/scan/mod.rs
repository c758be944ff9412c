//! The one scan. A table plans to a list of [`DataFile`]s, which is read on all cores.

mod filter;
mod source;

use std::fmt::Debug;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use hiveql_types::{Column, Type};
use itertools::Itertools;

pub use filter::{Bounds, Filter};

use crate::Result;
use crate::formats::{Format, Wanted};
use crate::storage::File;

/// A file to read, with all that is needed to turn it into the table's rows.
#[derive(Debug, Clone)]
pub struct DataFile {
    pub file: File,
    pub size: u64,
    pub rows: Option<u64>,
    pub format: Arc<dyn Format>,
    /// Where each of the table's columns comes from.
    pub columns: Arc<[Origin]>,
}

#[derive(Debug, Clone)]
pub enum Origin {
    File(Arc<Wanted>),
    /// One value for the whole file, such as a partition's.
    Constant(ScalarValue),
}

/// A table whose rows lie in files.
#[async_trait]
pub trait FileTable: Debug + Send + Sync {
    fn columns(&self) -> &[Column];

    /// The files that may hold rows that pass the filter.
    async fn files(&self, filter: &Filter) -> Result<Vec<DataFile>>;
}

/// A [`FileTable`] as DataFusion sees it.
#[derive(Debug)]
pub struct Provider {
    table: Arc<dyn FileTable>,
    schema: SchemaRef,
}

impl Provider {
    /// The name of the column that [`Provider::with_file_name`] adds.
    pub const FILE_NAME: &str = "input__file__name";

    pub fn new(table: Arc<dyn FileTable>) -> Self {
        Self { schema: Column::schema(table.columns()), table }
    }

    /// With a last column that holds the location of each row's file.
    pub fn with_file_name(table: Arc<dyn FileTable>) -> Self {
        let file_name = Column::new(Self::FILE_NAME, Type::String);
        Self { schema: Column::schema(table.columns().iter().chain([&file_name])), table }
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Filters only skip files and row groups, so a mistake in one can never let a wrong row through.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        let is_subquery =
            |expr: &Expr| Ok(matches!(expr, Expr::InSubquery(_) | Expr::Exists(_) | Expr::ScalarSubquery(_)));
        let support = |filter: &&Expr| {
            Ok(if filter.exists(is_subquery)? {
                TableProviderFilterPushDown::Unsupported
            } else {
                TableProviderFilterPushDown::Inexact
            })
        };
        filters.iter().map(support).collect()
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let schema = DFSchema::try_from(self.schema())?;
        let conditions = filters.iter().filter_map(|filter| session.create_physical_expr(filter.clone(), &schema).ok());
        let files = self.table.files(&Filter::new(self.schema(), conditions)).await?;
        let projection = projection.map_or_else(|| (0..self.schema.fields().len()).collect_vec(), <[usize]>::to_vec);
        let schema = Arc::new(self.schema.project(&projection)?);
        Ok(DataSourceExec::from_data_source(source::FileScan::new(files, projection, schema)))
    }
}
