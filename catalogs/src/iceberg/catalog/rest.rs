//! A catalog behind Iceberg's REST protocol, such as Gravitino.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use iceberg::spec::{TableMetadata, ViewMetadata};
use iceberg::{TableCreation, TableRequirement, TableUpdate};
use iceberg_catalog_rest::{CreateTableRequest, LoadTableResult};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::http::Http;
use super::{Backend, Name, State};
use crate::iceberg::{Table, View};
use crate::storage::{S3Settings, Storage, is_within};
use crate::{Error, Properties, Result};

/// Joins the levels of a namespace in a path.
const LEVEL_SEPARATOR: &str = "\x1f";

pub(super) struct Rest {
    name: String,
    http: Http,
    own_properties: Properties,
    config: OnceCell<Config>,
}

/// The user's properties, merged with the server's.
struct Config {
    properties: Properties,
    storage: Arc<Storage>,
    has_views: bool,
}

impl fmt::Debug for Rest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Rest").field(&self.name).finish()
    }
}

fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Rest {
    pub fn new(name: &str, properties: Properties) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            http: Http::new(name, &properties)?,
            own_properties: properties,
            config: OnceCell::new(),
        })
    }

    async fn config(&self) -> Result<&Config> {
        #[derive(Deserialize)]
        struct Reply {
            defaults: Properties,
            overrides: Properties,
            #[serde(default)]
            endpoints: Vec<String>,
        }
        self.config
            .get_or_try_init(async || {
                let mut url = self.http.url(["config"]);
                if let Some(warehouse) = self.own_properties.get("warehouse") {
                    url.query_pairs_mut().append_pair("warehouse", warehouse);
                }
                let reply: Reply = self.http.get(url).await?;
                let properties: Properties =
                    reply.defaults.into_iter().chain(self.own_properties.clone()).chain(reply.overrides).collect();
                let has_views = reply.endpoints.iter().any(|endpoint| endpoint.ends_with("/views"))
                    || properties.get("view-endpoints-supported").is_some_and(|value| value == "true");
                Ok(Config {
                    storage: Storage::new(S3Settings::iceberg(&self.name, properties.clone())),
                    properties,
                    has_views,
                })
            })
            .await
    }

    async fn url(&self, names: &[&str]) -> Result<Url> {
        if let Some(name) = names.iter().find(|name| matches!(**name, "" | "." | "..")) {
            return Err(Error::Invalid(format!("`{name}` cannot be a name in a REST catalog")));
        }
        let prefix = self
            .config()
            .await?
            .properties
            .get("prefix")
            .map(|prefix| percent_encoding::percent_decode_str(prefix).decode_utf8_lossy());
        let prefix = prefix.iter().flat_map(|prefix| prefix.split('/')).filter(|part| !part.is_empty());
        Ok(self.http.url(prefix.chain(names.iter().copied())))
    }

    async fn inside(&self, namespace: &[String], names: &[&str]) -> Result<Url> {
        self.url(&[&["namespaces", &namespace.join(LEVEL_SEPARATOR)], names].concat()).await
    }

    async fn send(&self, method: Method, url: Url, body: Option<Value>) -> Result<()> {
        self.http.send::<IgnoredAny>(method, url, body).await.map(drop)
    }

    /// The items under `field` of every page.
    async fn list(&self, first_page: Url, field: &str) -> Result<Vec<Value>> {
        let (mut items, mut token) = (Vec::new(), String::new());
        loop {
            let mut url = first_page.clone();
            url.query_pairs_mut().append_pair("pageToken", &token);
            let Some(page) = found(self.http.get::<Value>(url).await)? else { return Ok(items) };
            items.extend(page[field].as_array().into_iter().flatten().cloned());
            match page["next-page-token"].as_str() {
                Some(next) if !next.is_empty() && next != token => token = next.to_owned(),
                _ => return Ok(items),
            }
        }
    }

    async fn names(&self, namespace: &[String], kind: &str) -> Result<Vec<String>> {
        let items = self.list(self.inside(namespace, &[kind]).await?, "identifiers").await?;
        Ok(items.iter().filter_map(|item| item["name"].as_str().map(str::to_owned)).collect())
    }

    /// A table may come with storage settings and credentials of its own.
    async fn state(&self, loaded: LoadTableResult) -> Result<State> {
        let config = self.config().await?;
        let credentials = loaded.storage_credentials.into_iter().flatten();
        let credentials = credentials.filter(|found| is_within(loaded.metadata.location(), &found.prefix));
        let credentials = credentials.max_by_key(|found| found.prefix.len()).into_iter().flat_map(|found| found.config);
        let properties: Properties =
            config.properties.clone().into_iter().chain(loaded.config).chain(credentials).collect();
        let storage = match properties == config.properties {
            true => config.storage.clone(),
            false => Storage::new(S3Settings::iceberg(&self.name, properties)),
        };
        Ok(State { metadata: Arc::new(loaded.metadata), location: loaded.metadata_location, storage })
    }
}

/// The updates that make a staged table from nothing.
fn creating_updates(metadata: &TableMetadata) -> Vec<TableUpdate> {
    const LAST_ADDED: i32 = -1;
    vec![
        TableUpdate::AssignUuid { uuid: metadata.uuid() },
        TableUpdate::UpgradeFormatVersion { format_version: metadata.format_version() },
        TableUpdate::AddSchema { schema: metadata.current_schema().as_ref().clone() },
        TableUpdate::SetCurrentSchema { schema_id: LAST_ADDED },
        TableUpdate::AddSpec { spec: metadata.default_partition_spec().as_ref().clone().into_unbound() },
        TableUpdate::SetDefaultSpec { spec_id: LAST_ADDED },
        TableUpdate::AddSortOrder { sort_order: metadata.default_sort_order().as_ref().clone() },
        TableUpdate::SetDefaultSortOrder { sort_order_id: LAST_ADDED.into() },
        TableUpdate::SetLocation { location: metadata.location().to_owned() },
        TableUpdate::SetProperties { updates: metadata.properties().clone() },
    ]
}

#[async_trait]
impl Backend for Rest {
    async fn namespaces(&self) -> Result<Vec<String>> {
        let items = self.list(self.url(&["namespaces"]).await?, "namespaces").await?;
        Ok(serde_json::from_value::<Vec<Vec<String>>>(items.into())?.iter().map(|levels| levels.join(".")).collect())
    }

    async fn has_namespace(&self, namespace: &[String]) -> Result<bool> {
        Ok(found(self.http.get::<IgnoredAny>(self.inside(namespace, &[]).await?).await)?.is_some())
    }

    async fn create_namespace(&self, namespace: &[String], properties: Properties) -> Result<()> {
        self.send(
            Method::POST,
            self.url(&["namespaces"]).await?,
            Some(json!({ "namespace": namespace, "properties": properties })),
        )
        .await
    }

    async fn drop_namespace(&self, namespace: &[String]) -> Result<()> {
        self.send(Method::DELETE, self.inside(namespace, &[]).await?, None).await
    }

    async fn tables(&self, namespace: &[String]) -> Result<Vec<String>> {
        self.names(namespace, "tables").await
    }

    async fn load_table(&self, name: &Name) -> Result<Option<State>> {
        match found(self.http.get(self.inside(&name.namespace, &["tables", &name.table]).await?).await)? {
            Some(loaded) => self.state(loaded).await.map(Some),
            None => Ok(None),
        }
    }

    async fn stage_table(&self, name: &Name, creation: TableCreation) -> Result<State> {
        let mut properties = creation.properties;
        properties.insert("format-version".into(), (creation.format_version as u8).to_string());
        let request = CreateTableRequest {
            name: creation.name,
            location: creation.location,
            schema: creation.schema,
            partition_spec: creation.partition_spec,
            write_order: creation.sort_order,
            stage_create: Some(true),
            properties,
        };
        let url = self.inside(&name.namespace, &["tables"]).await?;
        let staged = self.http.send(Method::POST, url, Some(serde_json::to_value(request)?)).await?;
        Ok(State { location: None, ..self.state(staged).await? })
    }

    async fn commit(
        &self,
        name: &Name,
        base: &State,
        requirements: Vec<TableRequirement>,
        updates: Vec<TableUpdate>,
    ) -> Result<()> {
        let body = match base.location {
            Some(_) => json!({ "requirements": requirements, "updates": updates }),
            None => {
                json!({ "requirements": [TableRequirement::NotExist], "updates": ([creating_updates(&base.metadata), updates].concat()) })
            }
        };
        self.send(Method::POST, self.inside(&name.namespace, &["tables", &name.table]).await?, Some(body)).await
    }

    async fn drop_table(&self, table: &Table, purge: bool) -> Result<()> {
        let mut url = self.inside(&table.name().namespace, &["tables", &table.name().table]).await?;
        url.query_pairs_mut().append_pair("purgeRequested", &purge.to_string());
        self.send(Method::DELETE, url, None).await
    }

    async fn rename(&self, from: &Name, to: &Name, is_view: bool) -> Result<()> {
        let [source, destination] = [from, to].map(|name| json!({ "namespace": name.namespace, "name": name.table }));
        let url = self.url(&[if is_view { "views" } else { "tables" }, "rename"]).await?;
        self.send(Method::POST, url, Some(json!({ "source": source, "destination": destination }))).await
    }

    async fn views(&self, namespace: &[String]) -> Result<Vec<String>> {
        if self.config().await?.has_views { self.names(namespace, "views").await } else { Ok(Vec::new()) }
    }

    async fn load_view(&self, name: &Name) -> Result<Option<ViewMetadata>> {
        #[derive(Deserialize)]
        struct Reply {
            metadata: ViewMetadata,
        }
        if !self.config().await?.has_views {
            return Ok(None);
        }
        let reply = found(self.http.get::<Reply>(self.inside(&name.namespace, &["views", &name.table]).await?).await)?;
        Ok(reply.map(|reply| reply.metadata))
    }

    async fn put_view(&self, name: &Name, view: &View, existing: Option<ViewMetadata>) -> Result<()> {
        if !self.config().await?.has_views {
            return Err(Error::Unsupported(format!("the REST catalog `{}` does not offer views", self.name)));
        }
        let (schema, properties) = (view.schema()?, &view.properties);
        let Some(existing) = existing else {
            let body = json!({ "name": name.table, "schema": schema, "view-version": view.version(0)?, "properties": properties });
            return self.send(Method::POST, self.inside(&name.namespace, &["views"]).await?, Some(body)).await;
        };
        let body = json!({
            "requirements": [{ "type": "assert-view-uuid", "uuid": existing.uuid() }],
            "updates": [
                { "action": "add-schema", "schema": schema },
                { "action": "add-view-version", "view-version": view.version(-1)? },
                { "action": "set-current-view-version", "view-version-id": -1 },
                { "action": "set-properties", "updates": properties },
            ],
        });
        self.send(Method::POST, self.inside(&name.namespace, &["views", &name.table]).await?, Some(body)).await
    }

    async fn drop_view(&self, name: &Name) -> Result<()> {
        self.send(Method::DELETE, self.inside(&name.namespace, &["views", &name.table]).await?, None).await
    }
}
