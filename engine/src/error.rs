use std::fmt;

use datafusion::error::DataFusionError;
use hiveql_catalogs::Error as CatalogError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not a statement.
    Syntax,
    /// A name, type, setting or file is wrong.
    Invalid,
    NotFound,
    AlreadyExists,
    /// The statement is valid, but this engine cannot run it.
    Unsupported,
    /// The statement failed on its data, as `assert_true` does.
    Execution,
    OutOfMemory,
    /// A server or disk failed, or refused us.
    Service,
    /// Another writer came first. Nothing was written.
    Conflict,
    /// The write may or may not have been committed.
    CommitUnknown,
    /// A fault in the engine.
    Internal,
}

/// Where in a script an error lies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The text around it, and how many of its characters come before it. Absent if it may hold a secret.
    pub excerpt: Option<(String, usize)>,
}

#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// A byte of the statement as it was parsed, until it is turned into a place.
    offset: Option<usize>,
    place: Option<Place>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), offset: None, place: None }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// `what` completes "… is not supported".
    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// Points at a byte of the statement, unless the error already points at a closer one.
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// For an error in other text than the statement's, such as a view's.
    pub(crate) fn inside(self, what: impl fmt::Display) -> Self {
        Self::new(self.kind(), format!("in {what}: {}", self.message()))
    }

    pub(crate) fn placed(mut self, place: impl FnOnce(usize) -> Place) -> Self {
        self.0.place = self.0.place.take().or_else(|| Some(place(self.0.offset.unwrap_or(0))));
        self
    }

    /// Adds the candidate that is closest to a misspelt name, if one is close.
    pub(crate) fn suggesting<S: AsRef<str>>(mut self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        let name = name.to_lowercase();
        let scored = candidates
            .into_iter()
            .map(|candidate| (strsim::damerau_levenshtein(&name, &candidate.as_ref().to_lowercase()), candidate));
        if let Some((_, closest)) = scored
            .filter(|(distance, _)| *distance <= name.len().div_ceil(3).min(3))
            .min_by_key(|(distance, _)| *distance)
        {
            self.0.message += &format!("; did you mean `{}`?", closest.as_ref());
        }
        self
    }
}

/// Lets `?` convert an error and point it at a byte in one step.
pub(crate) trait At<T> {
    fn at(self, offset: usize) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, offset: usize) -> Result<T> {
        self.map_err(|error| error.into().at(offset))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Place { file, line, column, excerpt }) = self.place() else { return f.write_str(self.message()) };
        write!(f, "{file}:{line}:{column}: {}", self.message())?;
        excerpt.iter().try_for_each(|(text, before)| write!(f, "\n  {text}\n  {}^", " ".repeat(*before)))
    }
}

impl std::error::Error for Error {}

impl From<&CatalogError> for Error {
    fn from(error: &CatalogError) -> Self {
        let kind = match error {
            CatalogError::Query(error) => return error.into(),
            CatalogError::NotFound(_) => ErrorKind::NotFound,
            CatalogError::AlreadyExists(_) => ErrorKind::AlreadyExists,
            CatalogError::Invalid(_) => ErrorKind::Invalid,
            CatalogError::Unsupported(_) => ErrorKind::Unsupported,
            CatalogError::Service(_) => ErrorKind::Service,
            CatalogError::Conflict(_) => ErrorKind::Conflict,
            CatalogError::CommitUnknown(_) => ErrorKind::CommitUnknown,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        use DataFusionError as E;
        match error {
            E::Context(_, inner) | E::Diagnostic(_, inner) => inner.as_ref().into(),
            E::Shared(inner) => inner.as_ref().into(),
            E::External(inner) if let Some(error) = inner.downcast_ref::<CatalogError>() => error.into(),
            E::External(inner) if let Some(error) = inner.downcast_ref::<DataFusionError>() => error.into(),
            E::Plan(message) => Self::invalid(message),
            E::Execution(message) => Self::new(ErrorKind::Execution, message),
            E::ArrowError(error, _) => Self::new(ErrorKind::Execution, error.to_string()),
            E::NotImplemented(message) => {
                Self::new(ErrorKind::Unsupported, format!("this query is not supported: {message}"))
            }
            E::ResourcesExhausted(message) => {
                Self::new(ErrorKind::OutOfMemory, format!("out of memory; raise engine.memory ({message})"))
            }
            E::IoError(error) => {
                Self::new(ErrorKind::Service, format!("a temporary file failed: {error}; check engine.spill.directory"))
            }
            other => Self::new(ErrorKind::Internal, format!("internal error: {}", other.message())),
        }
    }
}

impl From<CatalogError> for Error {
    fn from(error: CatalogError) -> Self {
        (&error).into()
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        (&error).into()
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}
