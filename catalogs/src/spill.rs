//! Rows set aside in a temporary file, which goes when the last handle to it does.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SpillFile, TaskContext};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::{EmptyRecordBatchStream, SpillManager};

/// Appends a batch or, given none, ends the file. DataFusion does not export the type of its writer.
type Write = Box<dyn FnMut(Option<&RecordBatch>) -> Result<Option<Arc<dyn SpillFile>>> + Send>;

pub struct Spill {
    manager: SpillManager,
    write: Option<Write>,
}

impl Spill {
    pub fn new(schema: SchemaRef, context: &TaskContext) -> Self {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        Self { manager: SpillManager::new(context.runtime_env(), metrics, schema), write: None }
    }

    pub fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        let write = match &mut self.write {
            Some(write) => write,
            None => {
                let mut file = self.manager.create_in_progress_file("setting rows aside")?;
                self.write.insert(Box::new(move |batch| match batch {
                    Some(batch) => file.append_batch(batch).map(|_| None),
                    None => file.finish(),
                }))
            }
        };
        write(Some(batch)).map(drop)
    }

    pub fn finish(self) -> Result<Spilled> {
        Ok(Spilled { file: self.write.map_or(Ok(None), |mut write| write(None))?, manager: self.manager })
    }
}

/// A finished [`Spill`], which can be read any number of times.
#[derive(Clone)]
pub struct Spilled {
    manager: SpillManager,
    file: Option<Arc<dyn SpillFile>>,
}

impl std::fmt::Debug for Spilled {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Spilled")
    }
}

impl Spilled {
    pub fn read(&self) -> Result<SendableRecordBatchStream> {
        match &self.file {
            Some(file) => self.manager.read_spill_as_stream_unbuffered(file.clone(), None),
            None => Ok(Box::pin(EmptyRecordBatchStream::new(self.manager.schema().clone()))),
        }
    }
}
