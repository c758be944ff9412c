//! DataFusion's fair pool, with a little memory that no operator is refused.
//!
//! A sort that merges its runs takes all that is free. Without a floor, the sort on another core would then fail for
//! want of room for a single batch, though it could have spilled.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

/// The share of the limit that operators may reserve. The rest is for the floors, and for batches on their way.
const RESERVABLE_SHARE: f64 = 0.75;
/// Enough to merge two runs of wide batches.
const HIGHEST_FLOOR: usize = 64 << 20;

#[derive(Debug)]
pub struct Pool {
    fair: FairSpillPool,
    floor: usize,
}

impl Pool {
    pub fn new(limit: f64, threads: usize) -> Self {
        let reservable = (limit * RESERVABLE_SHARE) as usize;
        let floor = (limit as usize - reservable) / threads.saturating_sub(1).max(1);
        Self { fair: FairSpillPool::new(reservable), floor: floor.min(HIGHEST_FLOOR) }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.fair, f)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.fair.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.fair.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.fair.shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        // A merge of the cores' sorted streams holds only their current batches, which exist already.
        let name = reservation.consumer().name();
        let is_bounded = || name.starts_with("SortPreservingMergeExec") || name.starts_with("RepartitionExec[Merge");
        match self.fair.try_grow(reservation, additional) {
            Err(_) if reservation.size() + additional <= self.floor || is_bounded() => {
                self.grow(reservation, additional)
            }
            outcome => outcome?,
        }
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.fair.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.fair.memory_limit()
    }
}
