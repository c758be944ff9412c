//! Collects fingerprints in buckets small enough for a core's cache, spilling when memory runs out, and counts
//! them up and down one bucket at a time.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};

use super::fingerprint::Fingerprint;

pub const BUCKETS: usize = 1 << 9;
/// Buckets grow a page at a time, so that nothing is copied and little is unused.
const PAGE: usize = 256;
const PAGE_BYTES: usize = PAGE * size_of::<Fingerprint>();
/// More than this is spilled even where memory allows, as reading it back costs little.
const MOST_MEMORY: usize = 1 << 30;

/// The fingerprints of one stream of rows.
pub struct Buckets {
    /// For each bucket, its page that is being filled.
    open: Vec<Vec<Fingerprint>>,
    full: Vec<Vec<Vec<Fingerprint>>>,
    memory: MemoryReservation,
    most_memory: usize,
    folder: std::path::PathBuf,
    file: Option<Mutex<File>>,
    /// For each bucket, the start of each of its runs in the file, and their numbers of fingerprints.
    spilled: Vec<Vec<(u64, usize)>>,
}

impl Buckets {
    /// One of `peers` that are filled side by side.
    pub fn new(context: &TaskContext, peers: usize) -> Self {
        Self {
            open: vec![Vec::new(); BUCKETS],
            full: vec![Vec::new(); BUCKETS],
            memory: MemoryConsumer::new("EXCEPT ALL").with_can_spill(true).register(context.memory_pool()),
            most_memory: MOST_MEMORY / peers,
            folder: context.runtime_env().disk_manager.temp_dir_paths().pop().unwrap_or_else(std::env::temp_dir),
            file: None,
            spilled: vec![Vec::new(); BUCKETS],
        }
    }

    pub fn add(&mut self, prints: &[Fingerprint]) -> Result<()> {
        let mut new_pages = 0;
        for print in prints {
            let bucket = usize::from(u16::from_le_bytes([print[0], print[1]])) % BUCKETS;
            let page = &mut self.open[bucket];
            page.push(*print);
            if page.len() == PAGE {
                self.full[bucket].push(std::mem::replace(page, Vec::with_capacity(PAGE)));
                new_pages += 1;
            }
        }
        if self.memory.size() > self.most_memory || self.memory.try_grow(new_pages * PAGE_BYTES).is_err() {
            self.spill()
        } else {
            Ok(())
        }
    }

    /// The file has no name, so it goes even if the process is killed.
    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?.into()),
        };
        let mut file = BufWriter::with_capacity(1 << 18, file.get_mut().unwrap_or_else(PoisonError::into_inner));
        let mut start = file.stream_position()?;
        for (pages, runs) in self.full.iter_mut().zip(&mut self.spilled).filter(|(pages, _)| !pages.is_empty()) {
            runs.push((start, pages.len() * PAGE));
            start += (pages.len() * PAGE_BYTES) as u64;
            pages.drain(..).try_for_each(|page| file.write_all(page.as_flattened()))?;
        }
        self.memory.free();
        Ok(file.flush()?)
    }

    fn count(&self, bucket: usize) -> usize {
        self.open[bucket].len()
            + self.full[bucket].len() * PAGE
            + self.spilled[bucket].iter().map(|(_, count)| count).sum::<usize>()
    }

    fn each_run(&self, bucket: usize, mut visit: impl FnMut(&[Fingerprint])) -> Result<()> {
        self.full[bucket].iter().chain([&self.open[bucket]]).for_each(|page| visit(page));
        let mut run = Vec::new();
        for (&(start, count), file) in self.spilled[bucket].iter().zip(self.file.iter().cycle()) {
            run.resize(count, [0; 16]);
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(run.as_flattened_mut())?;
            drop(file);
            visit(&run);
        }
        Ok(())
    }
}

/// How many more rows the left side has than the right, and the right than the left, within some buckets.
pub fn surpluses(
    sides: &[Vec<Buckets>; 2],
    buckets: impl Iterator<Item = usize>,
    most_entries: usize,
) -> Result<[u64; 2]> {
    let (mut surpluses, mut counts) = ([0; 2], hashbrown::HashTable::<(Fingerprint, i64)>::new());
    // Fingerprints are random already, so any of their bits serve as a hash.
    let hash = |print: &Fingerprint| (u128::from_le_bytes(*print) >> 64) as u64;
    for bucket in buckets {
        // A bucket that is too large for memory is counted in several passes.
        let passes = sides
            .iter()
            .flatten()
            .map(|side| side.count(bucket))
            .sum::<usize>()
            .div_ceil(most_entries)
            .next_power_of_two();
        for pass in 0..passes {
            for (side, step) in
                sides.iter().zip([1, -1]).flat_map(|(side, step)| side.iter().map(move |stream| (stream, step)))
            {
                side.each_run(bucket, |run| {
                    for print in
                        run.iter().filter(|print| (u128::from_le_bytes(**print) >> 16) as usize & (passes - 1) == pass)
                    {
                        counts
                            .entry(hash(print), |(known, _)| known == print, |(known, _)| hash(known))
                            .or_insert((*print, 0))
                            .get_mut()
                            .1 += step;
                    }
                })?;
            }
            counts.drain().for_each(|(_, count)| surpluses[usize::from(count < 0)] += count.unsigned_abs());
        }
    }
    Ok(surpluses)
}
