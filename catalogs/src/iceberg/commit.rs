//! The one commit. It has three outcomes: done, not done, and unknown.

use std::time::Duration;

use iceberg::spec::TableMetadata;
use iceberg::{TableRequirement, TableUpdate};

use super::Table;
use super::catalog::State;
use crate::write::Uncommitted;
use crate::{Error, Result};

/// More than Iceberg's default of 4, which a handful of writers on one table exhaust.
const DEFAULT_RETRIES: u32 = 20;
const LONGEST_PAUSE_MS: u64 = 2000;
/// The pauses before each look for a commit whose reply was lost.
const SEARCH_PAUSES_MS: [u64; 3] = [0, 300, 1200];

/// A change, worked out against one version of the table.
#[derive(Default)]
pub struct Attempt {
    pub requirements: Vec<TableRequirement>,
    pub updates: Vec<TableUpdate>,
}

impl Attempt {
    /// Whether a later version shows that this was applied. Only what carries a random id can show it.
    fn is_in(&self, base: &State, current: &TableMetadata) -> bool {
        let has_snapshot = |update: &TableUpdate| matches!(update, TableUpdate::AddSnapshot { snapshot } if current.snapshot_by_id(snapshot.snapshot_id()).is_some());
        current.uuid() == base.metadata.uuid() && (base.location.is_none() || self.updates.iter().any(has_snapshot))
    }
}

impl Table {
    /// Makes a staged table appear, empty.
    pub async fn create(&self) -> Result<()> {
        self.commit_metadata(|_| Ok(Attempt::default())).await
    }

    /// Commits a change that writes no files.
    pub(super) async fn commit_metadata(
        &self,
        prepare: impl Fn(&TableMetadata) -> Result<Attempt> + Send + Sync,
    ) -> Result<()> {
        let nothing = Uncommitted::new(self.state.storage.clone());
        self.commit(&nothing, |base, _| std::future::ready(prepare(&base.metadata))).await
    }

    /// Commits what `prepare` makes of the current version, anew each time that another writer comes first.
    /// `prepare` notes the files that serve only its own attempt; `files` serve them all.
    pub(super) async fn commit<F>(&self, files: &Uncommitted, prepare: impl Fn(State, Uncommitted) -> F) -> Result<()>
    where
        F: Future<Output = Result<Attempt>>,
    {
        let retries = self.number_property("commit.retry.num-retries", DEFAULT_RETRIES)?;
        let mut pause_ms: u64 = self.number_property("commit.retry.min-wait-ms", 20)?;
        let mut base = self.state.clone();
        for retries_left in (0..=retries).rev() {
            let own_files = Uncommitted::new(base.storage.clone());
            let outcome = own_files.scope(async {
                let attempt = prepare(base.clone(), own_files.clone()).await?;
                match files.commit(own_files.commit(self.send(&base, attempt))).await {
                    Err(Error::Conflict(_)) if retries_left > 0 && base.location.is_some() => Ok(false),
                    outcome => outcome.map(|()| true),
                }
            });
            if outcome.await? {
                break;
            }
            let pause = rand::random_range(pause_ms / 2..=pause_ms);
            tokio::time::sleep(Duration::from_millis(pause)).await;
            pause_ms = LONGEST_PAUSE_MS.min(pause_ms.saturating_mul(2));
            base = self.reload().await?.filter(|current| current.metadata.uuid() == base.metadata.uuid()).ok_or_else(
                || {
                    Error::Conflict(format!(
                        "the table `{}` was dropped or replaced while it was being written",
                        self.name()
                    ))
                },
            )?;
        }
        Ok(())
    }

    async fn reload(&self) -> Result<Option<State>> {
        self.catalog()?.backend.load_table(self.name()).await
    }

    async fn send(&self, base: &State, attempt: Attempt) -> Result<()> {
        if attempt.updates.is_empty() && base.location.is_some() {
            return Ok(());
        }
        let requirements =
            [vec![TableRequirement::UuidMatch { uuid: base.metadata.uuid() }], attempt.requirements.clone()].concat();
        let outcome = self.catalog()?.backend.commit(self.name(), base, requirements, attempt.updates.clone()).await;
        let cause = match &outcome {
            Err(Error::CommitUnknown(cause)) => cause,
            // A gateway that repeats a request makes it conflict with itself.
            Err(Error::Conflict(cause) | Error::AlreadyExists(cause)) => match self.reload().await {
                Ok(Some(current)) if attempt.is_in(base, &current.metadata) => return Ok(()),
                Ok(_) => return outcome,
                Err(_) => cause,
            },
            _ => return outcome,
        };
        for pause in SEARCH_PAUSES_MS {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            if self.reload().await.ok().flatten().is_some_and(|current| attempt.is_in(base, &current.metadata)) {
                return Ok(());
            }
        }
        // The request may still be on its way, so not finding it proves nothing.
        Err(Error::CommitUnknown(format!(
            "the outcome of the commit to `{}` is unknown: {cause}. Its files were kept; \
             look at the table's snapshots before running the statement again",
            self.name()
        )))
    }
}
