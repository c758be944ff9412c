mod read;
mod write;

pub use read::Parquet;
pub use write::ParquetEncoder;
