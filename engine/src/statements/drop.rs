use super::Run;
use crate::catalogs::HIVE;
use crate::error::{At, Error, Result};
use crate::resolve::{Found, Relation};
use crate::syntax::ast::Name;

impl Run<'_> {
    pub(super) async fn drop(&mut self, name: &Name, is_view: bool, if_exists: bool, purge: bool) -> Result<()> {
        // By default Hive takes every DROP for DROP IF EXISTS.
        let is_lenient = if_exists
            || self
                .state
                .settings
                .flag("hive.exec.drop.ignorenonexistent")
                .unwrap_or(self.state.settings.semantics().is_hive());
        let found = if is_lenient { self.resolver.find(name).await? } else { Some(self.resolver.require(name).await?) };
        let Some(found) = found else { return Ok(()) };
        let is_temporary_view = found.namespace.catalog.is_none();
        if matches!(found.relation, Relation::View(_)) != is_view && !is_temporary_view {
            let (kind, statement) = if is_view { ("table", "DROP TABLE") } else { ("view", "DROP VIEW") };
            return if if_exists {
                Ok(())
            } else {
                Err(Error::invalid(format!("`{name}` is a {kind}; use {statement}")).at(name.at()))
            };
        }
        let parts = name.parts();
        let names_catalog = self.resolver.namespace(&parts[..parts.len() - 1], &self.state.current).catalog.is_some();
        if found.is_in(HIVE) && !names_catalog && self.state.catalogs.metastore.check_writable().is_err() {
            self.notices.push(format!(
                "`{}` is left as it is, since its metastore is read-only; its name is free for the rest of the script",
                found.full_name()
            ));
            self.session.change(|state| state.hidden.insert((found.namespace.levels.join("."), found.name)));
            return Ok(());
        }
        self.remove(&found, purge).await.at(name.at())
    }

    pub(super) async fn remove(&self, found: &Found, purge: bool) -> Result<()> {
        let catalogs = &self.state.catalogs;
        match (found.namespace.catalog.as_deref(), &found.relation) {
            (None, _) => _ = self.session.change(|state| state.temporary_views.remove(&found.name)),
            (_, Relation::Rows(_)) => return Err(Error::invalid("a metadata table cannot be dropped")),
            (Some(HIVE), _) => {
                if let Some(table) = catalogs.metastore.table(&found.namespace.levels.join("."), &found.name).await? {
                    catalogs.metastore.drop_table(&table).await?;
                }
            }
            (Some(_), Relation::Iceberg(table)) => table.catalog()?.drop_table(table, purge).await?,
            (Some(catalog), _) => catalogs.iceberg(catalog)?.drop_view(&found.iceberg_name()).await?,
        }
        Ok(())
    }
}
