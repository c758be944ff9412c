use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use hiveql_types::print::{Printer, Style};
use hiveql_types::{Column, Semantics, Type};

use crate::error::{Error, ErrorKind, Place, Result};

/// What a statement gives.
#[derive(Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The result set, if the statement has one. A query runs as these are read.
    pub rows: Option<Rows>,
    /// A line for each clause that was translated, or had no effect.
    pub notices: Vec<String>,
}

/// A stream of Arrow batches. Dropping it cancels the query.
pub struct Rows {
    columns: Vec<Column>,
    semantics: Semantics,
    batches: BoxStream<'static, Result<RecordBatch>>,
}

impl Rows {
    pub(crate) fn new(
        columns: Vec<Column>,
        semantics: Semantics,
        batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
    ) -> Self {
        let schema = Column::schema(&columns);
        let named = AssertUnwindSafe(batches).catch_unwind().map(move |batch| {
            Ok(RecordBatch::try_new(schema.clone(), batch.map_err(from_panic)??.columns().to_vec())?)
        });
        Self { columns, semantics, batches: named.boxed() }
    }

    /// Rows of strings.
    pub(crate) fn of_text<const N: usize>(names: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let columns = names.map(|name| Column::new(name, Type::String)).to_vec();
        let arrays = (0..N)
            .map(|index| Arc::new(StringViewArray::from_iter_values(rows.iter().map(|row| &row[index]))) as ArrayRef);
        let batch = RecordBatch::try_new(Column::schema(&columns), arrays.collect()).map_err(Error::from);
        Self::new(columns, Semantics::default(), futures::stream::iter([batch]))
    }

    pub(crate) fn placed(self, place: Place) -> Self {
        Self { batches: self.batches.map_err(move |error| error.placed(|_| place.clone())).boxed(), ..self }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// For each column of one of these batches, what writes its values as text.
    pub fn printers<'a>(&self, batch: &'a RecordBatch, style: Style) -> Vec<Printer<'a>> {
        batch
            .columns()
            .iter()
            .zip(&self.columns)
            .map(|(array, column)| Printer::new(array, &column.ty, style, self.semantics))
            .collect()
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.batches.poll_next_unpin(context)
    }
}

/// A fault in the engine ends the statement, and not the program that hosts it.
pub(crate) fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Error {
    let message =
        payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    Error::new(
        ErrorKind::Internal,
        format!("internal error: the engine panicked: {}", message.unwrap_or("no cause given")),
    )
}
