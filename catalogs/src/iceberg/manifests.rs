use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt};
use iceberg::spec::{Manifest, ManifestEntry, ManifestFile, ManifestList, SnapshotRef, TableMetadata};

use crate::storage::{CONCURRENT_REQUESTS, Storage};
use crate::{Error, Result};

pub type Entries = Arc<[ManifestEntry]>;

/// Reads a table's manifests, each at most once.
#[derive(Debug)]
pub struct Manifests {
    storage: Arc<Storage>,
    read: Mutex<HashMap<String, Entries>>,
}

impl Manifests {
    pub fn new(storage: Arc<Storage>) -> Self {
        Self { storage, read: Mutex::default() }
    }

    pub async fn list(&self, snapshot: Option<&SnapshotRef>, metadata: &TableMetadata) -> Result<Vec<ManifestFile>> {
        let Some(location) = snapshot.map(|snapshot| snapshot.manifest_list()) else { return Ok(Vec::new()) };
        let list =
            ManifestList::parse_with_version(&self.storage.file(location)?.read().await?, metadata.format_version());
        Ok(list.map_err(|error| Error::from(error).in_file(location))?.consume_entries().into_iter().collect())
    }

    /// The entries that are not deleted, with what they inherit from the manifest filled in.
    pub async fn live_entries(&self, manifest: &ManifestFile) -> Result<Entries> {
        let location = &manifest.manifest_path;
        if let Some(entries) = self.read.lock().unwrap_or_else(PoisonError::into_inner).get(location) {
            return Ok(entries.clone());
        }
        let stored = self.storage.file(location)?.read().await?;
        let parsed = tokio::task::spawn_blocking(move || Manifest::parse_avro(&stored).map_err(Error::from)).await?;
        let (entries, _) = parsed.map_err(|error| error.in_file(location))?.into_parts();
        let entries =
            entries.into_iter().filter(|entry| entry.is_alive()).map(Arc::unwrap_or_clone).map(|entry| ManifestEntry {
                snapshot_id: entry.snapshot_id.or(Some(manifest.added_snapshot_id)),
                sequence_number: entry.sequence_number.or(Some(manifest.sequence_number)),
                file_sequence_number: entry.file_sequence_number.or(Some(manifest.sequence_number)),
                ..entry
            });
        let entries: Entries = entries.collect();
        self.read.lock().unwrap_or_else(PoisonError::into_inner).insert(location.clone(), entries.clone());
        Ok(entries)
    }

    /// [`Self::live_entries`] of each manifest, fetched side by side.
    pub async fn all_live_entries(&self, manifests: &[ManifestFile]) -> Result<Vec<Entries>> {
        let reads: Vec<_> = manifests.iter().map(|manifest| self.live_entries(manifest)).collect();
        futures::stream::iter(reads).buffered(CONCURRENT_REQUESTS).try_collect().await
    }
}
