use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use datafusion::execution::runtime_env::RuntimeEnv;
use futures::{FutureExt, TryStreamExt};
use hiveql_catalogs::iceberg::View;

use crate::catalogs::{Catalogs, Namespace};
use crate::error::Result;
use crate::outcome::{Outcome, from_panic};
use crate::script::{self, Statement, variables};
use crate::settings::{Settings, files};
use crate::syntax::statement::Macro;
use crate::{execute, statements, syntax};

/// Runs statements, and keeps what they set for the ones that follow.
pub struct Session {
    state: Mutex<Arc<State>>,
    initial: Settings,
}

/// What a statement sees of its session. It takes a copy at its start.
#[derive(Clone)]
pub(crate) struct State {
    pub settings: Settings,
    pub catalogs: Arc<Catalogs>,
    pub runtime: Arc<RuntimeEnv>,
    pub current: Namespace,
    pub macros: HashMap<String, Arc<Macro>>,
    pub temporary_views: HashMap<String, View>,
    /// The database and name of each read-only Hive table that the script has dropped.
    pub hidden: HashSet<(String, String)>,
}

/// Gathers settings. Of two values for one key, the later wins.
#[derive(Default)]
pub struct SessionBuilder {
    sources: Vec<Source>,
}

enum Source {
    DefaultFiles,
    File(PathBuf),
    Setting(String, String),
    Variable(String, String),
}

impl SessionBuilder {
    fn with(mut self, source: Source) -> Self {
        self.sources.push(source);
        self
    }

    /// Reads the site files in `HADOOP_CONF_DIR` and `HIVE_CONF_DIR`, and `~/.config/engine/engine.conf`.
    pub fn default_files(self) -> Self {
        self.with(Source::DefaultFiles)
    }

    /// Reads a Java properties file, such as `spark-defaults.conf`.
    pub fn properties_file(self, path: impl Into<PathBuf>) -> Self {
        self.with(Source::File(path.into()))
    }

    pub fn set(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.with(Source::Setting(key.into(), value.into()))
    }

    /// Gives `${name}` a value.
    pub fn variable(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.with(Source::Variable(name.into(), value.into()))
    }

    /// The folder of the embedded catalogs, by default `./warehouse`.
    pub fn warehouse(self, folder: impl AsRef<Path>) -> Self {
        self.set("engine.warehouse", folder.as_ref().to_string_lossy())
    }

    /// Contacts no server and writes no file.
    pub fn build(self) -> Result<Session> {
        let mut settings = Settings::default();
        for source in self.sources {
            let pairs = match source {
                Source::DefaultFiles => files::defaults()?,
                Source::File(path) => files::properties(&path)?,
                Source::Setting(key, value) => vec![(key, value)],
                Source::Variable(name, value) => {
                    settings.set_variable(&name, &value);
                    continue;
                }
            };
            pairs.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        }
        let state = State {
            catalogs: Arc::new(Catalogs::new(&settings, None)?),
            runtime: execute::runtime(&settings)?,
            current: Namespace { catalog: None, levels: vec!["default".into()] },
            macros: HashMap::new(),
            temporary_views: HashMap::new(),
            hidden: HashSet::new(),
            settings: settings.clone(),
        };
        Ok(Session { state: Mutex::new(Arc::new(state)), initial: settings })
    }
}

impl Session {
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// Runs one statement of a script that [`script::split`] has cut up.
    pub async fn execute(&self, statement: &Statement) -> Result<Outcome> {
        let state = self.lock().clone();
        let code = variables::substitute(&statement.code, &state.settings)
            .map_err(|error| error.placed(|offset| statement.place(offset)))?;
        let work = async {
            // A statement may be a variable whose value is empty.
            if code.text.trim().is_empty() {
                return Ok(Outcome::default());
            }
            let parsed = syntax::parse(&code.text, state.settings.dialect())?;
            Box::pin(statements::run(self, state, parsed)).await
        };
        let outcome = AssertUnwindSafe(work).catch_unwind().await.map_err(from_panic).flatten();
        let outcome = outcome.map_err(|error| error.placed(|offset| statement.place(code.original(offset))))?;
        Ok(Outcome { rows: outcome.rows.map(|rows| rows.placed(statement.place(0))), ..outcome })
    }

    /// Runs a script up to its first error, and returns the rows of its last statement.
    pub async fn run(&self, script: &str) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        for statement in script::split("script", script) {
            batches = match self.execute(&statement).await?.rows {
                Some(rows) => rows.try_collect().await?,
                None => Vec::new(),
            };
        }
        Ok(batches)
    }

    /// Makes a database the current one, as `USE` does.
    pub async fn use_database(&self, name: &str) -> Result<()> {
        let name: Vec<_> = name.split('.').map(syntax::quote_name).collect();
        self.run(&format!("USE {}", name.join(".")))
            .await
            .map(drop)
            .map_err(|error| crate::Error::new(error.kind(), error.message()))
    }

    pub fn current_database(&self) -> String {
        self.lock().current.levels.join(".")
    }

    /// The value of a setting.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.lock().settings.get(key).map(str::to_owned)
    }

    fn lock(&self) -> MutexGuard<'_, Arc<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(Arc::make_mut(&mut self.lock()))
    }

    /// Changes the settings, given those that the session began with, and renews what depends on them.
    pub(crate) fn change_settings(&self, change: impl FnOnce(&mut Settings, &Settings) -> Result<()>) -> Result<()> {
        self.change(|state| {
            let mut settings = state.settings.clone();
            change(&mut settings, &self.initial)?;
            let differs = |prefixes: &[&str]| {
                prefixes.iter().any(|prefix| settings.under(prefix) != state.settings.under(prefix))
            };
            let catalogs =
                differs(Catalogs::SETTINGS).then(|| Catalogs::new(&settings, Some(&state.catalogs))).transpose()?;
            if differs(&["engine.memory", "engine.spill.", "engine.threads"]) {
                state.runtime = execute::runtime(&settings)?;
            }
            state.catalogs = catalogs.map_or(state.catalogs.clone(), Arc::new);
            state.settings = settings;
            Ok(())
        })
    }
}
