use std::sync::{Arc, Mutex, PoisonError};

use crate::storage::{File, Storage};
use crate::{Error, Result};

/// The files of a statement that no table refers to yet. Unless they are committed, they are deleted.
#[derive(Debug, Clone)]
pub struct Uncommitted(Arc<Files>);

#[derive(Debug)]
struct Files {
    storage: Arc<Storage>,
    locations: Mutex<Vec<String>>,
}

impl Files {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.locations.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Uncommitted {
    pub fn new(storage: Arc<Storage>) -> Self {
        Self(Arc::new(Files { storage, locations: Mutex::default() }))
    }

    /// Notes a file that is about to be written.
    pub fn add(&self, location: &str) -> Result<File> {
        self.0.locations.lock().unwrap_or_else(PoisonError::into_inner).push(location.to_owned());
        self.0.storage.file(location)
    }

    /// Runs the step that makes the files part of a table. From its start they are kept, also if the statement
    /// is cancelled, unless the step fails in a way that shows that it had no effect.
    pub async fn commit<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let locations = self.0.take();
        let outcome = step.await;
        if outcome.as_ref().is_err_and(|error| !matches!(error, Error::CommitUnknown(_))) {
            self.0.locations.lock().unwrap_or_else(PoisonError::into_inner).extend(locations);
        }
        outcome
    }

    /// Runs a statement's work, and then deletes whatever that did not commit.
    pub async fn scope<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = work.await;
        // A file that stays behind harms no table, and the statement's own error matters more.
        _ = self.0.storage.delete_all(self.0.take()).await;
        outcome
    }
}

/// Cleans up after a statement that was cancelled.
impl Drop for Files {
    fn drop(&mut self) {
        let (storage, locations) = (self.storage.clone(), self.take());
        if !locations.is_empty()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { storage.delete_all(locations).await });
        }
    }
}
