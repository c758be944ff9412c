//! Runs statements, a kind in each file.

mod alter;
mod create;
mod databases;
mod describe;
mod drop;
mod insert;
mod layout;
mod load;
mod partitions;
mod show;

use std::sync::Arc;

use futures::TryStreamExt;
use hiveql_functions::Typed;

pub use create::CLUSTERED_BY;

use crate::bind::{Binder, Bound};
use crate::error::{Error, ErrorKind, Result};
use crate::execute::Executor;
use crate::outcome::{Outcome, Rows};
use crate::resolve::Resolver;
use crate::session::{Session, State};
use crate::syntax::Parsed;
use crate::syntax::ast::Ident;
use crate::syntax::statement::{Command, Macro};

/// One statement, while it runs.
struct Run<'a> {
    session: &'a Session,
    state: Arc<State>,
    resolver: Resolver,
    notices: Vec<String>,
}

pub async fn run(session: &Session, state: Arc<State>, parsed: Parsed<Command>) -> Result<Outcome> {
    let mut run = Run { session, resolver: Resolver::new(state.clone()), state, notices: Vec::new() };
    run.resolver.load(&parsed.tables).await;
    let rows = match parsed.tree {
        Command::Query(query) => {
            let bound = run.binder().result(&query)?;
            Some(run.query(bound).await?)
        }
        Command::Explain { analyze, command } => Some(run.explain(*command, analyze).await?),
        Command::Show(what) => Some(run.show(what).await?),
        Command::Set { key, value: None } => Some(run.show_settings(key)),
        command => run.change(command).await.map(|()| None)?,
    };
    Ok(Outcome { rows, notices: run.notices })
}

impl Run<'_> {
    fn binder(&self) -> Binder<'_> {
        Binder::new(&self.state, &self.resolver)
    }

    fn executor(&self) -> Executor {
        Executor::new(self.state.clone())
    }

    async fn query(&self, bound: Bound) -> Result<Rows> {
        let columns = bound.columns();
        Ok(Rows::new(columns, self.state.settings.semantics(), self.executor().stream(bound.plan).await?.err_into()))
    }

    /// A statement that has no result set.
    async fn change(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Insert { ctes, from, branches } => self.insert(&ctes, from.as_ref(), &branches).await,
            Command::Load { path, overwrite, table, partition } => {
                self.load(&path, overwrite, &table, &partition).await
            }
            Command::Truncate { table, partition } => self.truncate(&table, &partition).await,
            Command::CreateDatabase { name, if_not_exists, properties } => {
                self.create_database(&name, if_not_exists, properties).await
            }
            Command::DropDatabase { name, if_exists, cascade } => self.drop_database(&name, if_exists, cascade).await,
            Command::CreateTable(table) => self.create_table(*table).await,
            Command::CreateView(view) => self.create_view(view).await,
            Command::Drop { name, is_view, if_exists, purge } => self.drop(&name, is_view, if_exists, purge).await,
            Command::Alter { name, change } => self.alter(&name, change).await,
            Command::CreateMacro { name, definition } => self.create_macro(&name, definition),
            Command::DropMacro { name, if_exists } => {
                match self.session.change(|state| state.macros.remove(&name.lower())) {
                    None if !if_exists => {
                        Err(Error::new(ErrorKind::NotFound, format!("there is no macro `{}`", name.text)).at(name.at))
                    }
                    _ => Ok(()),
                }
            }
            Command::Use(name) => self.use_database(&name).await,
            Command::Set { key, value } => self
                .session
                .change_settings(|settings, _| settings.set(&key.unwrap_or_default(), &value.unwrap_or_default())),
            Command::Reset(keys) => self.session.change_settings(|settings, initial| {
                let keys = keys.iter().map(|key| Some(key.as_str())).chain(keys.is_empty().then_some(None));
                keys.for_each(|key| settings.reset(key, initial));
                Ok(())
            }),
            Command::NoEffect(reason) => {
                self.notices.push(reason.into());
                Ok(())
            }
            Command::Query(_) | Command::Explain { .. } | Command::Show(_) => {
                Err(Error::new(ErrorKind::Internal, "a query was taken for a change"))
            }
        }
    }

    /// Shows the query of a statement. Nothing is written, even with `analyze`.
    async fn explain(&mut self, command: Command, analyze: bool) -> Result<Rows> {
        let plans: Vec<Bound> = match command {
            Command::Query(query) => vec![self.binder().result(&query)?],
            Command::CreateTable(table) if table.query.is_some() => {
                table.query.iter().map(|query| self.binder().query(query)).collect::<Result<_>>()?
            }
            Command::Insert { ctes, from: _, branches } => {
                let mut binder = self.binder();
                binder.add_ctes(&ctes);
                branches.iter().map(|branch| binder.query(&branch.query)).collect::<Result<_>>()?
            }
            _ => return Ok(Rows::of_text(["plan"], [["This statement runs no query.".to_owned()]])),
        };
        let mut text = String::new();
        for bound in plans {
            text += &self.executor().explain(bound.plan, analyze).await?;
        }
        Ok(Rows::of_text(["plan"], text.lines().map(|line| [line.to_owned()])))
    }

    fn create_macro(&self, name: &Ident, definition: Macro) -> Result<()> {
        let parameters = definition.parameters.iter().map(|(name, ty)| Typed::column(&name.text, ty.clone())).collect();
        self.binder().expand_macro(&name.lower(), &definition, parameters)?;
        self.session.change(|state| state.macros.insert(name.lower(), Arc::new(definition)));
        Ok(())
    }
}
