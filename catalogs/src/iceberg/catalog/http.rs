//! Requests to a REST catalog, and what their failures mean.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::error::root_cause;
use crate::{Error, Properties, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
/// The pauses before a read is tried again. A write never is: it may have been applied.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1600)];

pub(super) struct Http {
    catalog: String,
    base: Url,
    client: Client,
    secrets: Vec<String>,
}

impl Http {
    pub fn new(catalog: &str, properties: &Properties) -> Result<Self> {
        let setting = |name: &str| format!("spark.sql.catalog.{catalog}.{name}");
        let base = properties
            .get("uri")
            .and_then(|uri| Url::parse(uri.trim()).ok())
            .filter(|url| url.scheme().starts_with("http"));
        let base = base.ok_or_else(|| Error::Invalid(format!("{} must be an http or https URL", setting("uri"))))?;
        if properties.contains_key("credential") && !properties.contains_key("token") {
            return Err(Error::Unsupported(format!(
                "OAuth2 client credentials are not supported yet; set {}",
                setting("token")
            )));
        }
        let extra = properties.iter().filter_map(|(key, value)| Some((key.strip_prefix("header.")?, value.clone())));
        let token = properties.get("token").map(|token| (AUTHORIZATION.as_str(), format!("Bearer {token}")));
        let mut headers = HeaderMap::new();
        for (name, value) in extra.chain(token).filter(|(_, value)| !value.is_empty()) {
            let bad = || {
                Error::Invalid(format!(
                    "the HTTP header `{name}` of the catalog `{catalog}` has a character that headers cannot hold"
                ))
            };
            let mut value = HeaderValue::try_from(value).map_err(|_| bad())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| bad())?, value);
        }
        let client = Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT);
        // Loading the system's certificates takes longer than a whole small job.
        let client = if base.scheme() == "http" { client.tls_certs_only([]) } else { client };
        let client = client.build().map_err(|error| Error::Service(root_cause(&error)))?;
        let secrets = properties.get("token").into_iter().filter(|token| !token.is_empty()).cloned().collect();
        Ok(Self { catalog: catalog.to_owned(), base, client, secrets })
    }

    /// The URL of a path under `v1`. Each name is escaped, so none can reach another path.
    pub fn url<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(names);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        let mut pauses = RETRY_PAUSES.iter();
        loop {
            let reply = self.exchange(Method::GET, url.clone(), None).await;
            let is_passing = match &reply {
                Ok((status, _)) => matches!(status.as_u16(), 429 | 502..=504),
                Err(error) => !error.is_connect() && !error.is_timeout(),
            };
            match pauses.next().filter(|_| is_passing) {
                Some(pause) => tokio::time::sleep(*pause).await,
                None => return self.interpret(reply, false),
            }
        }
    }

    /// Sends a change, once.
    pub async fn send<T: DeserializeOwned>(&self, method: Method, url: Url, body: Option<Value>) -> Result<T> {
        self.interpret(self.exchange(method, url, body).await, true)
    }

    async fn exchange(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> reqwest::Result<(StatusCode, bytes::Bytes)> {
        let request = self.client.request(method, url);
        let response = if let Some(body) = body { request.json(&body) } else { request }.send().await?;
        Ok((response.status(), response.bytes().await?))
    }

    fn interpret<T: DeserializeOwned>(
        &self,
        reply: reqwest::Result<(StatusCode, bytes::Bytes)>,
        is_change: bool,
    ) -> Result<T> {
        let catalog = &self.catalog;
        let who =
            format!("the REST catalog `{catalog}` at {}{}", self.base.origin().ascii_serialization(), self.base.path());
        let check = |name: &str| format!("check spark.sql.catalog.{catalog}.{name}");
        let uncertain = if is_change { Error::CommitUnknown } else { Error::Service };
        let (status, body) = reply.map_err(|error| {
            let message = format!("cannot reach {who}: {}; {}", root_cause(&error), check("uri"));
            if error.is_connect() { Error::Service(message) } else { uncertain(message) }
        })?;
        if status.is_success() {
            let body: &[u8] = if body.is_empty() { b"null" } else { &body };
            return serde_json::from_slice(body).map_err(|error| {
                uncertain(format!("{who} gave an answer that cannot be read: {error}; {}", check("uri")))
            });
        }
        let (kind, detail) = self.explanation(&body);
        let message = format!("{who} answered {status}{}{detail}", if detail.is_empty() { "" } else { ": " });
        Err(match (status.as_u16(), kind.as_str()) {
            (401 | 419, _) => Error::Service(format!("{message}; it did not accept our identity: {}", check("token"))),
            (403, _) => {
                Error::Service(format!("{message}; access is denied: {} and its user's privileges", check("token")))
            }
            (404, "NoSuchCatalogException" | "NoSuchWarehouseException") => {
                Error::Service(format!("{message}; {}", check("warehouse")))
            }
            (404, kind) if kind.starts_with("NoSuch") => Error::NotFound(message),
            (300..=399 | 404, _) => Error::Service(format!("{message}; {}", check("uri"))),
            (409, "AlreadyExistsException" | "TableAlreadyExistsException" | "NamespaceAlreadyExistsException") => {
                Error::AlreadyExists(message)
            }
            (409, _) => Error::Conflict(message),
            (408 | 500.., _) => uncertain(message),
            _ => Error::Service(message),
        })
    }

    /// The type and message of an error. Servers also answer in plain text and HTML.
    fn explanation(&self, body: &[u8]) -> (String, String) {
        const LONGEST: usize = 500;
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let detail = json["error"]["message"].as_str().unwrap_or(if text.trim_start().starts_with('<') {
            ""
        } else {
            text.trim()
        });
        let detail = self.secrets.iter().fold(detail.to_owned(), |detail, secret| detail.replace(secret, "***"));
        (json["error"]["type"].as_str().unwrap_or_default().to_owned(), detail.chars().take(LONGEST).collect())
    }
}
