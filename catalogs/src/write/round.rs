//! One pass over the rows, which writes as many partitions as memory allows and sets the others aside.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::common::utils::memory::get_record_batch_memory_size;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use futures::TryStreamExt;
use itertools::Itertools;
use tokio::task::JoinSet;

use super::group::{self, Partition};
use super::{Destination, Encoder, Uncommitted, Written};
use crate::Result;
use crate::spill::Spill;
use crate::storage::{CONCURRENT_REQUESTS, Upload};

/// More memory than this makes no better files.
const MOST_MEMORY: usize = 1 << 30;
/// Rows are regrouped this many bytes at a time, so that each partition gets a run worth encoding.
const CHUNK_SIZE: usize = 64 << 20;
/// What an open file needs for each column to make row groups of a decent size.
const MEMORY_PER_COLUMN: usize = 128 << 10;
const SET_ASIDE_FILES: u64 = 32;

pub(super) struct Outcome {
    pub written: Vec<Written>,
    /// Rows still to write. No two of these streams share a partition.
    pub set_aside: Vec<SendableRecordBatchStream>,
}

struct Round {
    destination: Arc<dyn Destination>,
    uncommitted: Uncommitted,
    workers: usize,
    /// For the open files together.
    budget: usize,
    most_partitions: usize,
    partitions: Mutex<HashMap<Partition, Arc<OpenPartition>>>,
    open_files: AtomicUsize,
    memory: MemoryReservation,
    written: Mutex<Vec<Written>>,
    context: Arc<TaskContext>,
    spreader: RandomState,
    set_aside: Mutex<HashMap<u64, Spill>>,
}

/// A slot for each core. Only a partition with enough rows to keep several cores busy uses more than the first.
type OpenPartition = Vec<tokio::sync::Mutex<Option<OpenFile>>>;

struct OpenFile {
    encoder: Box<dyn Encoder>,
    upload: Upload,
    memory: usize,
    written: Written,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) async fn run(
    streams: Vec<SendableRecordBatchStream>,
    destination: Arc<dyn Destination>,
    uncommitted: &Uncommitted,
    context: &Arc<TaskContext>,
) -> Result<Outcome> {
    let Some(schema) = streams.first().map(|stream| stream.schema()) else {
        return Ok(Outcome { written: Vec::new(), set_aside: Vec::new() });
    };
    let budget = match context.memory_pool().memory_limit() {
        MemoryLimit::Finite(limit) => MOST_MEMORY.min(limit * 2 / 5),
        _ => MOST_MEMORY,
    };
    let round = Arc::new(Round {
        destination,
        uncommitted: uncommitted.clone(),
        workers: streams.len(),
        budget,
        most_partitions: (budget / MEMORY_PER_COLUMN / schema.flattened_fields().len().max(1)).clamp(1, 512),
        partitions: Mutex::default(),
        open_files: AtomicUsize::new(0),
        memory: MemoryConsumer::new("file writers").register(context.memory_pool()),
        written: Mutex::default(),
        context: context.clone(),
        spreader: RandomState::new(),
        set_aside: Mutex::default(),
    });
    all(streams.into_iter().map(|stream| round.clone().consume(stream)), usize::MAX).await?;

    let partitions = std::mem::take(&mut *lock(&round.partitions));
    let slots = partitions.into_values().filter_map(Arc::into_inner).flatten();
    let closings = slots.filter_map(tokio::sync::Mutex::into_inner).map(|file| {
        let round = round.clone();
        async move { round.close(file).await }
    });
    all(closings.collect_vec(), CONCURRENT_REQUESTS).await?;

    let set_aside = lock(&round.set_aside).drain().map(|(_, spill)| spill.finish()?.read()).try_collect()?;
    Ok(Outcome { written: std::mem::take(&mut lock(&round.written)), set_aside })
}

/// Runs tasks on all cores. After a failure it waits for the others to stop, so that none writes a file later.
async fn all(
    tasks: impl IntoIterator<Item = impl Future<Output = Result<()>> + Send + 'static>,
    at_once: usize,
) -> Result<()> {
    let (mut tasks, mut running) = (tasks.into_iter(), JoinSet::new());
    loop {
        running.extend(tasks.by_ref().take(at_once - running.len()));
        let Some(outcome) = running.join_next().await else { return Ok(()) };
        if let Err(error) = outcome.map_err(Into::into).flatten() {
            running.shutdown().await;
            return Err(error);
        }
    }
}

impl Round {
    async fn consume(self: Arc<Self>, mut stream: SendableRecordBatchStream) -> Result<()> {
        let chunk_size = CHUNK_SIZE.min(self.budget / 4 / self.workers);
        let (mut chunk, mut size) = (Vec::new(), 0);
        while let Some(batch) = stream.try_next().await? {
            size += get_record_batch_memory_size(&batch);
            chunk.extend((batch.num_rows() > 0).then_some(batch));
            if size >= chunk_size {
                self.distribute(std::mem::take(&mut chunk)).await?;
                size = 0;
            }
        }
        self.distribute(chunk).await
    }

    async fn distribute(&self, chunk: Vec<RecordBatch>) -> Result<()> {
        let large = chunk.iter().map(RecordBatch::num_rows).sum::<usize>() / (2 * self.workers);
        let (mut busy, mut no_room) = (Vec::new(), Vec::new());
        for (key, rows) in group::by_partition(chunk, self.destination.as_ref())? {
            let Some(partition) = self.partition(&key) else {
                no_room.push((self.spreader.hash_one(&key) % SET_ASIDE_FILES, rows));
                continue;
            };
            let usable = if rows.num_rows() > large.max(8192) { &partition[..] } else { &partition[..1] };
            match usable.iter().find_map(|slot| slot.try_lock().ok()) {
                Some(mut slot) => self.append(&mut slot, key, &rows).await?,
                None => busy.push((partition.clone(), key, rows)),
            }
        }
        for (partition, key, rows) in busy {
            self.append(&mut *partition[0].lock().await, key, &rows).await?;
        }
        no_room.into_iter().into_group_map().into_iter().try_for_each(|(file, rows)| self.put_aside(file, &rows))
    }

    fn partition(&self, key: &Partition) -> Option<Arc<OpenPartition>> {
        let mut partitions = lock(&self.partitions);
        if !partitions.contains_key(key) && partitions.len() < self.most_partitions {
            partitions.insert(key.clone(), Arc::new((0..self.workers).map(|_| None.into()).collect()));
        }
        partitions.get(key).cloned()
    }

    fn put_aside(&self, file: u64, rows: &[RecordBatch]) -> Result<()> {
        let rows = concat_batches(&rows[0].schema(), rows)?;
        let mut files = lock(&self.set_aside);
        let spill = files.entry(file).or_insert_with(|| Spill::new(rows.schema(), &self.context));
        Ok(spill.append(&rows)?)
    }

    async fn append(&self, slot: &mut Option<OpenFile>, partition: Partition, rows: &RecordBatch) -> Result<()> {
        let rows = self.destination.stored(rows)?;
        let file = match slot {
            Some(file) => file,
            None => slot.insert(self.open(partition, &rows)?),
        };
        file.encoder.write(&rows)?;
        file.written.rows += rows.num_rows() as u64;
        let fair_share = self.budget / self.open_files.load(Ordering::Relaxed).max(1);
        if file.encoder.memory() > fair_share {
            file.encoder.flush()?;
        }
        // The budget keeps the writers within the limit. The pool is told, so that sorts and joins make room.
        self.memory.shrink(std::mem::replace(&mut file.memory, file.encoder.memory()));
        self.memory.grow(file.memory);
        file.upload.append(file.encoder.take_output()).await?;
        match slot.take_if(|file| file.upload.size() >= self.destination.file_size()) {
            Some(full) => self.close(full).await,
            None => Ok(()),
        }
    }

    fn open(&self, partition: Partition, sample: &RecordBatch) -> Result<OpenFile> {
        let (location, encoder) = self.destination.create(&partition, sample)?;
        let upload = self.uncommitted.add(&location)?.upload();
        self.open_files.fetch_add(1, Ordering::Relaxed);
        Ok(OpenFile {
            encoder,
            upload,
            memory: 0,
            written: Written { location, size: 0, rows: 0, partition, footer: None },
        })
    }

    async fn close(&self, file: OpenFile) -> Result<()> {
        let OpenFile { mut encoder, mut upload, memory, written } = file;
        let footer = encoder.finish()?;
        upload.append(encoder.take_output()).await?;
        drop(encoder);
        let size = upload.finish().await?;
        self.memory.shrink(memory);
        self.open_files.fetch_sub(1, Ordering::Relaxed);
        lock(&self.written).push(Written { size, footer, ..written });
        Ok(())
    }
}
