use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ObjectStore, RetryConfig};

use crate::{Error, Properties, Result};

/// What Hadoop or Iceberg calls each setting.
#[derive(Debug, Clone, Copy)]
struct Names {
    endpoint: &'static str,
    region: &'static str,
    access_key: &'static str,
    secret_key: &'static str,
    session_token: &'static str,
    path_style: &'static str,
}

const HADOOP: Names = Names {
    endpoint: "fs.s3a.endpoint",
    region: "fs.s3a.endpoint.region",
    access_key: "fs.s3a.access.key",
    secret_key: "fs.s3a.secret.key",
    session_token: "fs.s3a.session.token",
    path_style: "fs.s3a.path.style.access",
};

const ICEBERG: Names = Names {
    endpoint: "s3.endpoint",
    region: "client.region",
    access_key: "s3.access-key-id",
    secret_key: "s3.secret-access-key",
    session_token: "s3.session-token",
    path_style: "s3.path-style-access",
};

/// How to reach S3. What is not set comes from the `AWS_*` environment variables.
#[derive(Clone)]
pub struct S3Settings {
    names: Names,
    /// What stands before each name in the user's settings.
    prefix: String,
    values: Properties,
}

impl fmt::Debug for S3Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("S3Settings").finish_non_exhaustive()
    }
}

impl S3Settings {
    /// From the `fs.s3a.*` settings.
    pub fn hadoop(settings: Properties) -> Self {
        Self { names: HADOOP, prefix: String::new(), values: settings }
    }

    /// From the properties of the Iceberg catalog of that name.
    pub fn iceberg(catalog: &str, properties: Properties) -> Self {
        Self { names: ICEBERG, prefix: format!("spark.sql.catalog.{catalog}."), values: properties }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn connect(&self, bucket: &str) -> Result<Arc<dyn ObjectStore>> {
        let names = self.names;
        if !bucket.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter)) {
            return Err(Error::Invalid(format!("an S3 location has a bad bucket name; keys go in {}", self.keys())));
        }
        // Keys from the settings must not be mixed with a token from the environment.
        let mut builder = match self.get(names.access_key) {
            Some(_) => environment(|key| !matches!(key, Key::AccessKeyId | Key::SecretAccessKey | Key::Token)),
            None => environment(|_| true),
        };
        for (name, key) in [
            (names.region, Key::Region),
            (names.access_key, Key::AccessKeyId),
            (names.secret_key, Key::SecretAccessKey),
            (names.session_token, Key::Token),
        ] {
            if let Some(value) = self.get(name) {
                builder = builder.with_config(key, value);
            }
        }
        if let Some(endpoint) = self.endpoint(bucket) {
            builder =
                builder.with_config(Key::S3Endpoint, endpoint).with_virtual_hosted_style_request(!self.path_style());
        }
        let endpoints = [Key::S3Endpoint, Key::Endpoint].map(|key| builder.get_config_value(&key));
        let plain_http = endpoints.iter().flatten().next().is_some_and(|endpoint| endpoint.starts_with("http://"));
        let has_identity = [
            Key::AccessKeyId,
            Key::WebIdentityTokenFile,
            Key::ContainerCredentialsRelativeUri,
            Key::ContainerCredentialsFullUri,
        ]
        .iter()
        .any(|key| builder.get_config_value(key).is_some());
        let may_ask_instance =
            !std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"));
        if !has_identity && !may_ask_instance {
            return Err(Error::Invalid(format!("no credentials for the S3 bucket `{bucket}`; set {}", self.keys())));
        }
        let retry = RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(120), ..RetryConfig::default() };
        let store = builder.with_bucket_name(bucket).with_allow_http(plain_http).with_retry(retry).build();
        let store =
            store.map_err(|error| Error::Invalid(format!("bad S3 settings: {error}; check {}", self.keys())))?;
        Ok(Arc::new(store))
    }

    /// A bucket's name cannot stand before an IP address, so AWS's own clients use paths there too.
    fn path_style(&self) -> bool {
        let is_address = |url: url::Url| !matches!(url.host(), Some(url::Host::Domain(_)));
        self.get(self.names.path_style).is_some_and(|value| value.eq_ignore_ascii_case("true"))
            || self.base_url().and_then(|url| url.parse().ok()).is_some_and(is_address)
    }

    fn base_url(&self) -> Option<String> {
        let endpoint = self.get(self.names.endpoint)?;
        let secure =
            !self.get("fs.s3a.connection.ssl.enabled").is_some_and(|value| value.eq_ignore_ascii_case("false"));
        let scheme = if secure { "https" } else { "http" };
        Some(if endpoint.contains("://") { endpoint.to_owned() } else { format!("{scheme}://{endpoint}") })
    }

    fn endpoint(&self, bucket: &str) -> Option<String> {
        self.base_url()
            .map(|url| if self.path_style() { url } else { url.replacen("://", &format!("://{bucket}."), 1) })
    }

    fn keys(&self) -> String {
        let (prefix, Names { access_key, secret_key, .. }) = (&self.prefix, self.names);
        format!("{prefix}{access_key} and {prefix}{secret_key}, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    }

    /// Says why a request failed and which setting to look at. S3's error body is left out: it echoes the key.
    pub(super) fn explain(&self, message: &str, root_cause: &str) -> String {
        let between = |start: &str, end: char| message.split_once(start).and_then(|(_, rest)| rest.split(end).next());
        let endpoint = format!("{}{}", self.prefix, self.names.endpoint);
        let Some(status) = between("status code: ", ':') else {
            // Only the origin is shown, as the rest may hold a password.
            let origin = self
                .base_url()
                .and_then(|url| url::Url::parse(&url).ok())
                .map(|url| url.origin().ascii_serialization());
            let at = origin.map(|origin| format!(" at {origin}")).unwrap_or_default();
            return format!("S3 cannot be reached{at}: {root_cause}; check {endpoint}");
        };
        let code = between("<Code>", '<').map(|code| format!(" ({code})")).unwrap_or_default();
        let advice = match status.get(..3) {
            Some("401" | "403") => format!("check {}", self.keys()),
            Some("404") => format!("check the location and {endpoint}"),
            _ => format!("check {endpoint} and {}{}", self.prefix, self.names.region),
        };
        format!("S3 answered {status}{code}; {advice}")
    }
}

fn environment(wanted: impl Fn(&Key) -> bool) -> AmazonS3Builder {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?.to_ascii_lowercase();
        Some((name.parse().ok().filter(&wanted)?, value.into_string().ok()?))
    });
    variables.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}
