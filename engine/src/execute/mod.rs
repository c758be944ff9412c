//! Runs logical plans on DataFusion, within the session's memory and threads.

mod pool;
mod range;
mod shared_rows;
mod surplus;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream, execute_stream_partitioned};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use futures::TryStreamExt;
use hiveql_catalogs::write::Rows;

pub use range::range;
pub use shared_rows::SharedRows;
pub use surplus::Tally;

use crate::error::Result;
use crate::optimize;
use crate::session::State;
use crate::settings::Settings;

/// The default limit, as a share of the machine's or the container's memory.
const DEFAULT_SHARE: f64 = 0.7;
/// DataFusion's defaults suit a limit of at least this size, and are scaled down for smaller ones.
const ROOMY: usize = 512 << 20;

/// For a machine that does not say how much it has.
const FALLBACK_MEMORY: u64 = 4 << 30;

fn machine_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return FALLBACK_MEMORY };
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory())
}

pub fn runtime(settings: &Settings) -> Result<Arc<RuntimeEnv>> {
    let limit = settings.memory().map_or_else(|| machine_memory() as f64 * DEFAULT_SHARE, |limit| limit as f64);
    let folder = settings
        .get("engine.spill.directory")
        .map_or(DiskManagerMode::OsTmpDirectory, |folder| DiskManagerMode::Directories(vec![folder.into()]));
    let disk = DiskManagerBuilder::default().with_mode(folder).with_max_temp_directory_size(u64::MAX);
    let pool = Arc::new(pool::Pool::new(limit, settings.threads()));
    Ok(RuntimeEnvBuilder::new().with_memory_pool(pool).with_disk_manager_builder(disk).build_arc()?)
}

/// Plans and runs the queries of one statement.
pub struct Executor {
    session: SessionState,
    state: Arc<State>,
}

impl Executor {
    pub fn new(state: Arc<State>) -> Self {
        let settings = &state.settings;
        let mut config = SessionConfig::new()
            .with_target_partitions(settings.threads())
            .with_create_default_catalog_and_schema(false);
        if let Some(limit) = settings.memory().filter(|limit| *limit < ROOMY) {
            let (rows, merging) = (config.batch_size(), config.options().execution.sort_spill_reservation_bytes);
            config = config
                .with_batch_size((rows * limit * 2 / ROOMY).clamp(16, rows))
                .with_sort_spill_reservation_bytes(merging * (limit >> 10) / (ROOMY >> 10));
        }
        let builder = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(state.runtime.clone())
            .with_query_planner(Arc::new(Planner));
        Self { session: optimize::with_rules(builder, settings).build(), state }
    }

    pub fn optimize(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(self.session.optimize(&optimize::prepare(plan, &self.state.settings)?)?)
    }

    async fn plan(&self, plan: LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Planner.create_physical_plan(&self.optimize(plan)?, &self.session).await?)
    }

    pub async fn stream(&self, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
        Ok(execute_stream(self.plan(plan).await?, self.session.task_ctx())?)
    }

    /// The rows as a stream for each core.
    pub async fn rows(&self, plan: LogicalPlan) -> Result<Rows> {
        let context = self.session.task_ctx();
        Ok(Rows { streams: execute_stream_partitioned(self.plan(plan).await?, context.clone())?, context })
    }

    /// The physical plan as text. With `analyze` it is run first, and shows its rows and times.
    pub async fn explain(&self, plan: LogicalPlan, analyze: bool) -> Result<String> {
        let plan = self.plan(plan).await?;
        if !analyze {
            return Ok(DisplayableExecutionPlan::new(plan.as_ref()).indent(false).to_string());
        }
        execute_stream(plan.clone(), self.session.task_ctx())?.try_for_each(async |_| Ok(())).await?;
        Ok(DisplayableExecutionPlan::with_metrics(plan.as_ref()).indent(false).to_string())
    }
}

#[derive(Debug)]
struct Planner;

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(surplus::Planner)])
            .create_physical_plan(plan, session)
            .await
    }
}
