//! Files on local disk and in S3.
//!
//! A location is a Hadoop path: a scheme, a bucket and a path whose characters are all literal, `%` included.

mod s3;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

pub use s3::S3Settings;

use crate::error::root_cause;
use crate::{Error, Result};

/// How many small requests, such as listings or deletions, are under way at once.
pub(crate) const CONCURRENT_REQUESTS: usize = 16;

/// Opens locations, with one set of credentials.
#[derive(Debug)]
pub struct Storage {
    s3: S3Settings,
    local: Arc<dyn ObjectStore>,
    buckets: Mutex<HashMap<String, Arc<dyn ObjectStore>>>,
}

/// A file that a listing found.
#[derive(Debug, Clone)]
pub struct Listed {
    pub location: String,
    /// The path below the listed folder. Empty when the listed location is the file itself.
    pub relative: String,
    pub size: u64,
}

impl Storage {
    pub fn new(s3: S3Settings) -> Arc<Self> {
        Arc::new(Self { s3, local: Arc::new(LocalFileSystem::new().with_fsync(true)), buckets: Mutex::default() })
    }

    pub fn file(self: &Arc<Self>, location: &str) -> Result<File> {
        let (store, path) = match split(location) {
            ("file", _, path) => (self.local.clone(), path),
            ("s3" | "s3a" | "s3n", bucket, path) => (self.bucket(bucket)?, path),
            (scheme, ..) => {
                return Err(Error::Unsupported(format!(
                    "cannot open {location}: `{scheme}:` is not supported, only local files and S3"
                )));
            }
        };
        let path = Path::parse(normalize(path)).map_err(|error| Error::Invalid(format!("bad location: {error}")))?;
        Ok(File { storage: self.clone(), store, path, location: location.into() })
    }

    fn bucket(&self, name: &str) -> Result<Arc<dyn ObjectStore>> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if !buckets.contains_key(name) {
            buckets.insert(name.to_owned(), self.s3.connect(name)?);
        }
        Ok(buckets[name].clone())
    }

    /// The files at or under a location, by name. A location that does not exist has none.
    pub async fn list(self: &Arc<Self>, location: &str) -> Result<Vec<Listed>> {
        let folder = self.file(location)?;
        let location = location.trim_end_matches('/');
        let found = folder.store.list(Some(&folder.path)).map_ok(|found| {
            let relative = found.location.as_ref()[folder.path.as_ref().len()..].trim_start_matches('/');
            Listed { location: format!("{location}/{relative}"), relative: relative.to_owned(), size: found.size }
        });
        let mut files: Vec<_> = found.try_collect().await.map_err(|error| folder.failure("list", error))?;
        if files.is_empty() {
            match folder.store.head(&folder.path).await {
                Ok(file) => files.push(Listed { location: location.into(), relative: String::new(), size: file.size }),
                Err(object_store::Error::NotFound { .. }) => {}
                Err(_) if folder.path.is_root() => {}
                Err(error) => return Err(folder.failure("list", error)),
            }
        }
        files.sort_by(|left, right| left.location.cmp(&right.location));
        Ok(files)
    }

    /// Like [`Self::list`], where `*` in the location stands for any part of a name.
    pub async fn list_matching(self: &Arc<Self>, location: &str) -> Result<Vec<Listed>> {
        let Some((folder, _)) = location.split_once('*').and_then(|(start, _)| start.rsplit_once('/')) else {
            return self.list(location).await;
        };
        let patterns: Vec<&str> = location[folder.len() + 1..].split('/').collect();
        let mut files = self.list(folder).await?;
        files.retain(|file| {
            let mut names = file.relative.split('/');
            patterns.iter().all(|pattern| names.next().is_some_and(|name| matches_glob(name, pattern)))
        });
        Ok(files)
    }

    /// Deletes all that it can, and then reports the first failure.
    pub async fn delete_all(self: &Arc<Self>, locations: Vec<String>) -> Result<()> {
        let deletions = futures::stream::iter(locations).map(|location| {
            let file = self.file(&location);
            async { file?.delete().await }
        });
        deletions.buffer_unordered(CONCURRENT_REQUESTS).collect::<Vec<_>>().await.into_iter().collect()
    }
}

/// One file, which need not exist.
#[derive(Debug, Clone)]
pub struct File {
    storage: Arc<Storage>,
    store: Arc<dyn ObjectStore>,
    path: Path,
    location: Arc<str>,
}

impl File {
    pub fn location(&self) -> &str {
        &self.location
    }

    pub async fn read(&self) -> Result<Bytes> {
        async { self.store.get(&self.path).await?.bytes().await }.await.map_err(|error| self.failure("read", error))
    }

    pub async fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_ranges(&[range]).await?.swap_remove(0))
    }

    pub async fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let pieces = self.store.get_ranges(&self.path, ranges).await.map_err(|error| self.failure("read", error))?;
        if ranges.iter().zip(&pieces).any(|(range, piece)| piece.len() as u64 != range.end - range.start) {
            return Err(Error::Invalid("the file is shorter than it should be".into()));
        }
        Ok(pieces)
    }

    pub async fn write(&self, content: impl Into<Bytes>) -> Result<()> {
        let written = self.store.put(&self.path, content.into().into()).await;
        written.map(drop).map_err(|error| self.failure("write", error))
    }

    pub fn upload(&self) -> Upload {
        Upload { file: self.clone(), writer: BufWriter::new(self.store.clone(), self.path.clone()), size: 0 }
    }

    /// Gives the file another location in the same bucket or file system.
    pub async fn rename(&self, to: &File) -> Result<()> {
        self.store.rename(&self.path, &to.path).await.map_err(|error| to.failure("write", error))
    }

    pub async fn delete(&self) -> Result<()> {
        match self.store.delete(&self.path).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.failure("delete", error)),
        }
    }

    fn failure(&self, action: &str, error: impl std::error::Error + 'static) -> Error {
        let cause = root_cause(&error);
        let cause = if is_local(&self.location) { cause } else { self.storage.s3.explain(&error.to_string(), &cause) };
        Error::Service(format!("cannot {action} {}: {cause}", self.location))
    }
}

/// A file being written. It appears, whole and synced, only when finished.
pub struct Upload {
    file: File,
    writer: BufWriter,
    size: u64,
}

impl Upload {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub async fn append(&mut self, content: Vec<u8>) -> Result<()> {
        self.size += content.len() as u64;
        self.writer.put(content.into()).await.map_err(|error| self.file.failure("write", error))
    }

    pub async fn finish(mut self) -> Result<u64> {
        self.writer.shutdown().await.map_err(|error| self.file.failure("write", error))?;
        Ok(self.size)
    }
}

/// The scheme, authority and path of a location.
fn split(location: &str) -> (&str, &str, &str) {
    match location.split_once(':') {
        Some((scheme, rest)) if rest.starts_with('/') && !scheme.contains('/') => match rest.strip_prefix("//") {
            Some(rest) => {
                let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                (scheme, authority, path)
            }
            None => (scheme, "", rest),
        },
        _ => ("file", "", location),
    }
}

/// Resolves `.`, `..` and doubled slashes, as Hadoop does.
fn normalize(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    names.join("/")
}

fn matches_glob(name: &str, pattern: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return name == pattern };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn is_local(location: &str) -> bool {
    split(location).0 == "file"
}

pub(crate) fn local_location(path: &std::path::Path) -> String {
    format!("file:///{}", normalize(&path.to_string_lossy()))
}

/// A location as a user wrote it, made independent of the working folder.
pub fn absolute(location: &str) -> Result<String> {
    match split(location) {
        ("file", _, "") => Err(Error::Invalid("a location cannot be empty".into())),
        ("file", _, path) => Ok(local_location(&std::path::absolute(path)?)),
        _ => Ok(location.trim_end_matches('/').to_owned()),
    }
}

/// Whether `location` is `folder` or lies under it, however each is spelt.
pub fn is_within(location: &str, folder: &str) -> bool {
    let canonical = |location| {
        let (scheme, authority, path) = split(location);
        let scheme = if scheme.starts_with("s3") { "s3" } else { scheme };
        format!("{scheme}:{}/", normalize(&format!("{authority}/{path}"))).replace(":/", ":")
    };
    canonical(location).starts_with(&canonical(folder))
}

/// A child of `folder` named after a user's text. What could be misread in a path or URL becomes `_`.
pub(crate) fn join(folder: &str, name: &str) -> String {
    const LONGEST: usize = 100;
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-_=.".contains(letter);
    let name: String = name.chars().take(LONGEST).map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    let shield = if name.trim_matches('.').is_empty() { "_" } else { "" };
    format!("{}/{shield}{name}", folder.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(join("s3://b/t/", "../../x y%2F"), "s3://b/t/.._.._x_y_2F");
        assert_eq!(join("s3://b/t", ".."), "s3://b/t/_..");
    }

    #[test]
    fn containment_ignores_spelling_but_not_name_boundaries() {
        assert!(is_within("s3a://b/t/data/f", "s3://b/t/"));
        assert!(is_within("file:/w/t/f", "/w//t"));
        assert!(is_within("/w/t", "file:///"));
        assert!(!is_within("s3://b/t2/f", "s3://b/t"));
        assert!(!is_within("file:///w/t/../u/f", "file:///w/t"));
    }
}
