use hiveql_catalogs::Properties;
use itertools::Itertools;

use super::Run;
use crate::catalogs::{HIVE, Namespace, TEMPORARY};
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::ast::Name;

impl Run<'_> {
    /// A database's name in lower case, and the catalogs that have it. One that only exists as written stays so.
    pub(super) async fn find_database(&self, parts: &[String]) -> Result<(Namespace, Vec<String>)> {
        let written = self.resolver.namespace(parts, &self.state.current);
        let lower =
            Namespace { levels: written.levels.iter().map(|level| level.to_lowercase()).collect(), ..written.clone() };
        for namespace in [lower.clone(), written].into_iter().dedup().collect_vec() {
            let mut holders = Vec::new();
            for catalog in self.state.catalogs.search_path(&namespace) {
                if self.state.catalogs.has_database(&catalog, &namespace.levels).await? {
                    holders.push(catalog);
                }
            }
            if !holders.is_empty() {
                return Ok((namespace, holders));
            }
        }
        Ok((lower, Vec::new()))
    }

    pub(super) async fn require_database(&self, parts: &[String]) -> Result<(Namespace, Vec<String>)> {
        let (namespace, holders) = self.find_database(parts).await?;
        if !holders.is_empty() {
            return Ok((namespace, holders));
        }
        let (catalogs, name, mut known) = (&self.state.catalogs, namespace.levels.join("."), Vec::new());
        for catalog in catalogs.search_path(&namespace) {
            known.extend(catalogs.databases(&catalog).await.unwrap_or_default());
        }
        let places = catalogs.search_path(&namespace).iter().map(|catalog| catalogs.describe(catalog)).join(" or in ");
        Err(Error::new(ErrorKind::NotFound, format!("the database `{name}` is not found in {places}"))
            .suggesting(&name, known))
    }

    pub(super) async fn use_database(&self, name: &Name) -> Result<()> {
        let parts = name.parts();
        let current = match self.state.catalogs.canonical(&parts[0]).filter(|_| parts.len() == 1) {
            Some(catalog) if self.find_database(&parts).await?.1.is_empty() => {
                Namespace { catalog: Some(catalog), levels: vec!["default".into()] }
            }
            _ => self.require_database(&parts).await.map_err(|error| error.at(name.at()))?.0,
        };
        self.session.change(|state| state.current = current);
        Ok(())
    }

    pub(super) async fn create_database(
        &mut self,
        name: &Name,
        if_not_exists: bool,
        mut properties: Properties,
    ) -> Result<()> {
        let ((namespace, holders), catalogs) = (self.find_database(&name.parts()).await?, &self.state.catalogs);
        if properties.remove("location").is_some() {
            self.notices
                .push(format!("LOCATION is dropped: the catalog chooses where the tables of `{namespace}` lie"));
        }
        let created = match catalogs.search_path(&namespace).remove(0).as_str() {
            _ if !holders.is_empty() => Err(hiveql_catalogs::Error::AlreadyExists(format!(
                "the database `{namespace}` already exists, in {}",
                holders[0]
            ))),
            HIVE => catalogs.metastore.create_database(&namespace.levels.join(".")).await,
            catalog => catalogs.iceberg(catalog)?.create_namespace(&namespace.levels, properties).await,
        };
        match created {
            Err(hiveql_catalogs::Error::AlreadyExists(_)) if if_not_exists => Ok(()),
            outcome => outcome.map_err(|error| Error::from(error).at(name.at())),
        }
    }

    pub(super) async fn drop_database(&mut self, name: &Name, if_exists: bool, cascade: bool) -> Result<()> {
        let found = if if_exists {
            self.find_database(&name.parts()).await
        } else {
            self.require_database(&name.parts()).await
        };
        let ((namespace, mut holders), catalogs) =
            (found.map_err(|error| error.at(name.at()))?, self.state.catalogs.clone());
        if namespace.levels == ["default"] {
            return Err(Error::invalid("the database `default` cannot be dropped").at(name.at()));
        }
        if holders.len() > 1 && catalogs.metastore.check_writable().is_err() {
            holders.retain(|catalog| catalog != HIVE);
            self.notices
                .push(format!("the database `hive.{namespace}` is left as it is, since its metastore is read-only"));
        }
        let mut contents = Vec::new();
        let temporary = catalogs.has_temporary_tables().then(|| TEMPORARY.to_owned());
        for catalog in holders.iter().chain(&temporary) {
            for table in catalogs.tables(catalog, &namespace.levels).await? {
                if !cascade {
                    return Err(Error::invalid(format!(
                        "the database `{namespace}` still has the table `{table}`; drop that, or add CASCADE"
                    ))
                    .at(name.at()));
                }
                contents.extend(
                    self.resolver
                        .at_place(Namespace { catalog: Some(catalog.clone()), ..namespace.clone() }, table)
                        .await?,
                );
            }
        }
        for found in contents {
            self.remove(&found, false).await?;
        }
        for catalog in holders {
            match catalog.as_str() {
                HIVE => catalogs.metastore.drop_database(&namespace.levels.join(".")).await?,
                catalog => catalogs.iceberg(catalog)?.drop_namespace(&namespace.levels).await?,
            }
        }
        Ok(())
    }
}
