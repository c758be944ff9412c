use std::error::Error as _;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by who can mend it. Each message is complete, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    AlreadyExists(String),
    /// The request, a setting or stored data is wrong.
    #[error("{0}")]
    Invalid(String),
    /// Something valid that this engine cannot do.
    #[error("{0}")]
    Unsupported(String),
    /// A server or disk failed, or refused us.
    #[error("{0}")]
    Service(String),
    /// Another writer came first. Nothing was committed.
    #[error("{0}")]
    Conflict(String),
    /// The commit may or may not have happened, so its files must stay.
    #[error("{0}")]
    CommitUnknown(String),
    /// The query that produced the rows failed.
    #[error(transparent)]
    Query(DataFusionError),
}

impl Error {
    /// Names the file in an error that a decoder raised.
    pub(crate) fn in_file(self, location: &str) -> Self {
        match self {
            Self::Invalid(cause) => Self::Invalid(format!("cannot read {location}: {cause}")),
            Self::Unsupported(cause) => Self::Unsupported(format!("cannot read {location}: {cause}")),
            other => other,
        }
    }
}

/// The innermost cause, which for network errors is the one that says what happened.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        match error {
            Error::Query(error) => error,
            error => Self::External(Box::new(error)),
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::Query(error)
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(error: parquet::errors::ParquetError) -> Self {
        match error.source().and_then(|source| source.downcast_ref()) {
            Some(Self::Service(message)) => Self::Service(message.clone()),
            _ => Self::Invalid(error.to_string()),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Query(DataFusionError::ExecutionJoin(Box::new(error)))
    }
}

macro_rules! invalid_data {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Invalid(error.to_string())
            }
        }
    )*};
}

invalid_data!(
    ArrowError,
    arrow59::error::ArrowError,
    iceberg::Error,
    orc_rust::error::OrcError,
    prost::DecodeError,
    serde_json::Error,
    std::io::Error
);
