//! `SHOW`, and `SET` without a value.

use itertools::Itertools;

use super::Run;
use crate::catalogs::{HIVE, Namespace, TEMPORARY};
use crate::error::{At, Error, Result};
use crate::outcome::Rows;
use crate::resolve::Relation;
use crate::syntax::ast::Name;
use crate::syntax::statement::Show;

/// The names that fit a pattern, sorted. `*` and `%` stand for any text, and `|` between choices.
fn listing(title: &str, names: impl IntoIterator<Item = String>, pattern: Option<String>) -> Result<Rows> {
    let choices = pattern
        .as_deref()
        .unwrap_or("*")
        .split('|')
        .map(|choice| regex::escape(choice.trim()).replace(r"\*", ".*").replace('%', ".*").replace(r"\.", "."));
    let pattern = regex::Regex::new(&format!("(?is)^(?:{})$", choices.format("|")))
        .map_err(|_| Error::invalid("the pattern is too long"))?;
    Ok(Rows::of_text(
        [title],
        names.into_iter().filter(|name| pattern.is_match(name)).sorted().dedup().map(|name| [name]),
    ))
}

impl Run<'_> {
    pub(super) async fn show(&mut self, what: Show) -> Result<Rows> {
        let catalogs = self.state.catalogs.clone();
        match what {
            Show::Catalogs => listing("catalog", catalogs.names(), None),
            Show::Databases { catalog, pattern } => {
                let unknown = |name: &Name| {
                    Error::invalid(format!("there is no catalog `{name}`"))
                        .suggesting(&name.to_string(), catalogs.names())
                        .at(name.at())
                };
                let catalog = catalog
                    .map(|name| catalogs.canonical(&name.to_string()).ok_or_else(|| unknown(&name)))
                    .transpose()?;
                let mut names = Vec::new();
                for catalog in catalogs.search_path(&Namespace {
                    catalog: catalog.or(self.state.current.catalog.clone()),
                    levels: Vec::new(),
                }) {
                    names.extend(catalogs.databases(&catalog).await?);
                }
                listing("database_name", names, pattern)
            }
            Show::Tables { database, pattern, only_views } => {
                listing("tab_name", self.table_names(database, only_views).await?, pattern)
            }
            Show::Columns { table, pattern } => listing(
                "field",
                self.resolver.require(&table).await?.columns()?.into_iter().map(|column| column.name),
                pattern,
            ),
            Show::Partitions { table: name, partition } => {
                let table = self.resolver.require(&name).await?;
                if table.partition_columns().is_empty() {
                    return Err(Error::invalid(format!("`{name}` has no partition columns")).at(name.at()));
                }
                listing(
                    "partition",
                    self.matching_partitions(&table, &partition).await?.into_iter().map(|(name, _)| name),
                    None,
                )
            }
            Show::Properties { table, key } => {
                let properties = super::describe::properties(&self.resolver.require(&table).await?);
                Ok(match key {
                    Some(key) => {
                        let value = properties
                            .get(&key)
                            .cloned()
                            .unwrap_or_else(|| format!("Table {table} does not have property: {key}"));
                        match self.state.settings.semantics().is_hive() {
                            true => Rows::of_text(["prpt_name", "prpt_value"], [[value, String::new()]]),
                            false => Rows::of_text(["key", "value"], [[key, value]]),
                        }
                    }
                    None => Rows::of_text(["key", "value"], properties.into_iter().map(Into::into)),
                })
            }
            Show::Functions(pattern) => listing(
                "function",
                hiveql_functions::all()
                    .iter()
                    .map(|function| function.name.to_owned())
                    .chain(self.state.macros.keys().cloned()),
                pattern,
            ),
            Show::Function(name) => {
                let described = hiveql_functions::find(&name)
                    .map(|function| format!("{} - {}", function.usage(), function.summary()));
                Ok(Rows::of_text(
                    ["function_desc"],
                    [[described.unwrap_or_else(|| format!("Function '{name}' does not exist."))]],
                ))
            }
            Show::Database(name) => {
                let (namespace, holders) = self.require_database(&name.parts()).await.at(name.at())?;
                Ok(Rows::of_text(
                    ["db_name", "catalog"],
                    holders.into_iter().map(|catalog| [namespace.levels.join("."), catalog]),
                ))
            }
            Show::CreateTable(name) => Ok(super::describe::create_statement(&self.resolver.require(&name).await?)?),
            Show::Table { table, column, in_detail } => {
                let found = self.resolver.require(&table).await?;
                self.describe_table(&found, column, in_detail)
            }
            Show::Query(query) => Ok(self.describe_columns(&self.binder().query(&query)?.columns(), Vec::new())),
        }
    }

    async fn table_names(&mut self, database: Option<Name>, only_views: bool) -> Result<Vec<String>> {
        let (namespace, holders) =
            self.require_database(&database.map(|name| name.parts()).unwrap_or_default()).await?;
        let (state, mut names) = (self.state.clone(), self.state.temporary_views.keys().cloned().collect_vec());
        for catalog in holders.into_iter().chain(state.catalogs.has_temporary_tables().then(|| TEMPORARY.to_owned())) {
            for name in state.catalogs.tables(&catalog, &namespace.levels).await? {
                let is_hidden = catalog == HIVE
                    && namespace.catalog.is_none()
                    && state.hidden.contains(&(namespace.levels.join("."), name.clone()));
                let place = Namespace { catalog: Some(catalog.clone()), ..namespace.clone() };
                if !is_hidden
                    && (!only_views
                        || self
                            .resolver
                            .at_place(place, name.clone())
                            .await?
                            .is_some_and(|found| matches!(found.relation, Relation::View(_))))
                {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }

    pub(super) fn show_settings(&self, key: Option<String>) -> Rows {
        let settings = &self.state.settings;
        let keys = key.map_or_else(|| settings.keys().map(str::to_owned).collect(), |key| vec![key]);
        match settings.semantics().is_hive() {
            true => Rows::of_text(
                ["set"],
                keys.iter().map(|key| {
                    [settings
                        .shown(key)
                        .map_or_else(|| format!("{key} is undefined"), |value| format!("{key}={value}"))]
                }),
            ),
            false => Rows::of_text(
                ["key", "value"],
                keys.iter().map(|key| [key.clone(), settings.shown(key).unwrap_or_else(|| "<undefined>".into())]),
            ),
        }
    }
}
