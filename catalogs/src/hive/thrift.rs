//! A real metastore, over Thrift.

use std::time::Duration;

use async_trait::async_trait;
use hive_metastore::{self as wire, ThriftHiveMetastoreClient as Client};
use hiveql_types::Column;
use itertools::Itertools;
use pilota::{AHashMap, FastStr};
use tokio::sync::OnceCell;
use volo_thrift::{ClientError, MaybeException};

use super::{Files, Layout, Metastore, PartitionDescriptor, TableDescriptor, TableKind, partition_name};
use crate::error::root_cause;
use crate::{Error, Properties, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Hive's default for `hive.metastore.client.socket.timeout`.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
/// Hive's default for `hive.metastore.batch.retrieve.max`.
const PARTITIONS_PER_CALL: usize = 300;

pub struct ThriftMetastore {
    uris: String,
    writable: bool,
    client: OnceCell<Client>,
}

impl std::fmt::Debug for ThriftMetastore {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("ThriftMetastore").field(&self.uris).finish()
    }
}

impl ThriftMetastore {
    /// Connects at the first call, to the first of the comma-separated URIs that answers.
    pub fn new(uris: &str, writable: bool) -> Self {
        Self { uris: uris.to_owned(), writable, client: OnceCell::new() }
    }

    async fn client(&self) -> Result<&Client> {
        self.client
            .get_or_try_init(async || {
                let mut failures = Vec::new();
                for uri in self.uris.split(',') {
                    match connect(uri.trim()).await {
                        Ok(client) => return Ok(client),
                        Err(error) => failures.push(error.to_string()),
                    }
                }
                Err(self.unreachable(&failures.join("; ")))
            })
            .await
    }

    fn unreachable(&self, cause: &str) -> Error {
        Error::Service(format!("cannot reach the Hive metastore at {}: {cause}; check hive.metastore.uris", self.uris))
    }

    fn answer<T, E: std::fmt::Debug>(&self, reply: Result<MaybeException<T, E>, ClientError>) -> Result<T> {
        let exception = match reply.map_err(|error| self.unreachable(&root_cause(&error)))? {
            MaybeException::Ok(value) => return Ok(value),
            // Each call has an exception type of its own, and their debug form is all that they share.
            MaybeException::Exception(exception) => format!("{exception:?}"),
        };
        let (class, message) = exception.split_once("message: ").unwrap_or(("", &exception));
        let message = message.trim_start_matches("Some(\"").trim_end_matches("\") })");
        let message = format!("the Hive metastore answered: {message}");
        Err(match class {
            _ if class.contains("NoSuchObject") => Error::NotFound(message),
            _ if class.contains("AlreadyExists") => Error::AlreadyExists(message),
            _ => Error::Service(message),
        })
    }

    async fn writer(&self) -> Result<&Client> {
        self.check_writable()?;
        self.client().await
    }
}

async fn connect(uri: &str) -> std::io::Result<Client> {
    let host =
        uri.strip_prefix("thrift://").ok_or_else(|| std::io::Error::other("a URI looks like thrift://host:9083"))?;
    let probe =
        tokio::time::timeout(CONNECT_TIMEOUT, tokio::net::TcpStream::connect(host.trim_end_matches('/'))).await??;
    Ok(wire::ThriftHiveMetastoreClientBuilder::new("metastore")
        .address(probe.peer_addr()?)
        .make_codec(volo_thrift::codec::default::DefaultMakeCodec::buffered())
        .connect_timeout(Some(CONNECT_TIMEOUT))
        .rpc_timeout(Some(CALL_TIMEOUT))
        .build())
}

#[async_trait]
impl Metastore for ThriftMetastore {
    fn check_writable(&self) -> Result<()> {
        self.writable.then_some(()).ok_or_else(|| {
            Error::Invalid(
                "the Hive metastore is read-only; set engine.metastore.writable=true to change it, \
                 or migrate the table with CREATE TABLE lake.db.name AS SELECT * FROM hive.db.name"
                    .into(),
            )
        })
    }

    async fn databases(&self) -> Result<Vec<String>> {
        self.answer(self.client().await?.get_all_databases().await).map(strings)
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        let database = wire::Database { name: Some(fast(name)), ..Default::default() };
        self.answer(self.writer().await?.create_database(database).await)
    }

    async fn drop_database(&self, name: &str) -> Result<()> {
        self.answer(self.writer().await?.drop_database(fast(name), false, false).await)
    }

    async fn tables(&self, database: &str) -> Result<Vec<String>> {
        self.answer(self.client().await?.get_all_tables(fast(database)).await).map(strings)
    }

    async fn table(&self, database: &str, name: &str) -> Result<Option<TableDescriptor>> {
        let request = wire::GetTableRequest { db_name: fast(database), tbl_name: fast(name), capabilities: None };
        let table = match self.answer(self.client().await?.get_table_req(request).await) {
            Err(Error::NotFound(_)) => return Ok(None),
            found => found?.table,
        };
        let kind = match table.table_type.as_deref() {
            Some("VIRTUAL_VIEW") => TableKind::View(text(table.view_expanded_text.or(table.view_original_text))),
            Some("EXTERNAL_TABLE") => TableKind::External,
            _ => TableKind::Managed,
        };
        Ok(Some(TableDescriptor {
            database: database.to_owned(),
            name: name.to_owned(),
            kind,
            files: files(table.sd)?,
            partition_columns: columns(table.partition_keys)?,
            properties: properties(table.parameters),
        }))
    }

    async fn create_table(&self, mut table: TableDescriptor) -> Result<()> {
        let (kind, query) = match &table.kind {
            TableKind::Managed => ("MANAGED_TABLE", None),
            TableKind::External => ("EXTERNAL_TABLE", None),
            TableKind::View(query) => ("VIRTUAL_VIEW", Some(fast(query))),
        };
        if table.kind == TableKind::External {
            table.properties.insert("EXTERNAL".into(), "TRUE".into());
        }
        let table = wire::Table {
            db_name: Some(fast(&table.database)),
            table_name: Some(fast(&table.name)),
            table_type: Some(kind.into()),
            sd: Some(wire_files(&table.files)),
            partition_keys: wire_columns(&table.partition_columns),
            parameters: wire_properties(&table.properties),
            view_original_text: query.clone(),
            view_expanded_text: query,
            ..Default::default()
        };
        self.answer(self.writer().await?.create_table(table).await)
    }

    async fn drop_table(&self, table: &TableDescriptor) -> Result<()> {
        let with_files = table.kind == TableKind::Managed;
        self.answer(self.writer().await?.drop_table(fast(&table.database), fast(&table.name), with_files).await)
    }

    async fn partition_names(&self, table: &TableDescriptor) -> Result<Vec<String>> {
        self.answer(self.client().await?.get_partition_names(fast(&table.database), fast(&table.name), -1).await)
            .map(strings)
    }

    async fn partitions(&self, table: &TableDescriptor, names: &[String]) -> Result<Vec<PartitionDescriptor>> {
        let mut found = Vec::new();
        for names in names.chunks(PARTITIONS_PER_CALL) {
            let by_values = names.iter().map(|name| (partition_name::split(name), name)).into_group_map();
            let asked = names.iter().map(|name| fast(name)).collect();
            let reply =
                self.client().await?.get_partitions_by_names(fast(&table.database), fast(&table.name), asked).await;
            for partition in self.answer(reply)? {
                let values = strings(partition.values.unwrap_or_default());
                let unasked =
                    || Error::Service(format!("the Hive metastore returned an unexpected partition {values:?}"));
                let name = by_values.get(&values).ok_or_else(unasked)?[0].clone();
                found.push(PartitionDescriptor { name, files: files(partition.sd)? });
            }
        }
        Ok(found)
    }

    async fn add_partitions(&self, table: &TableDescriptor, partitions: Vec<PartitionDescriptor>) -> Result<()> {
        let partitions = partitions.iter().map(|partition| wire::Partition {
            db_name: Some(fast(&table.database)),
            table_name: Some(fast(&table.name)),
            values: Some(partition_name::split(&partition.name).into_iter().map(FastStr::from).collect()),
            sd: Some(wire_files(&partition.files)),
            parameters: Some(AHashMap::default()),
            ..Default::default()
        });
        let partitions = partitions.collect();
        self.answer(self.writer().await?.add_partitions(partitions).await).map(drop)
    }

    async fn drop_partitions(&self, table: &TableDescriptor, names: Vec<String>) -> Result<()> {
        for name in names {
            let values = partition_name::split(&name).into_iter().map(FastStr::from).collect();
            let with_files = table.kind == TableKind::Managed;
            self.answer(
                self.writer().await?.drop_partition(fast(&table.database), fast(&table.name), values, with_files).await,
            )?;
        }
        Ok(())
    }
}

fn fast(text: &str) -> FastStr {
    FastStr::new(text)
}

fn text(text: Option<FastStr>) -> String {
    text.unwrap_or_default().into()
}

fn strings(texts: Vec<FastStr>) -> Vec<String> {
    texts.into_iter().map(String::from).collect()
}

fn properties(map: Option<AHashMap<FastStr, FastStr>>) -> Properties {
    map.into_iter().flatten().map(|(key, value)| (key.into(), value.into())).collect()
}

fn wire_properties(properties: &Properties) -> Option<AHashMap<FastStr, FastStr>> {
    Some(properties.iter().map(|(key, value)| (fast(key), fast(value))).collect())
}

fn columns(fields: Option<Vec<wire::FieldSchema>>) -> Result<Vec<Column>> {
    let columns = fields.into_iter().flatten().map(|field| {
        let ty = text(field.r#type).parse().map_err(Error::Unsupported)?;
        Ok(Column { comment: field.comment.map(String::from), ..Column::new(text(field.name), ty) })
    });
    columns.collect()
}

fn wire_columns(columns: &[Column]) -> Option<Vec<wire::FieldSchema>> {
    let fields = columns.iter().map(|column| wire::FieldSchema {
        name: Some(fast(&column.name)),
        r#type: Some(column.ty.to_string().into()),
        comment: column.comment.as_deref().map(fast),
    });
    Some(fields.collect())
}

fn files(descriptor: Option<wire::StorageDescriptor>) -> Result<Files> {
    let descriptor = descriptor.unwrap_or_default();
    let serde = descriptor.serde_info.unwrap_or_default();
    let layout = Layout {
        serde: text(serde.serialization_lib),
        input_format: text(descriptor.input_format),
        output_format: text(descriptor.output_format),
        serde_properties: properties(serde.parameters),
    };
    Ok(Files { location: text(descriptor.location), layout, columns: columns(descriptor.cols)? })
}

fn wire_files(files: &Files) -> wire::StorageDescriptor {
    let serde = wire::SerDeInfo {
        name: None,
        serialization_lib: Some(fast(&files.layout.serde)),
        parameters: wire_properties(&files.layout.serde_properties),
    };
    wire::StorageDescriptor {
        cols: wire_columns(&files.columns),
        location: (!files.location.is_empty()).then(|| fast(&files.location)),
        input_format: Some(fast(&files.layout.input_format)),
        output_format: Some(fast(&files.layout.output_format)),
        serde_info: Some(serde),
        num_buckets: Some(-1),
        bucket_cols: Some(Vec::new()),
        sort_cols: Some(Vec::new()),
        parameters: Some(AHashMap::default()),
        ..Default::default()
    }
}
