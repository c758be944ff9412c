//! Hive's and Spark's SQL types on Arrow: how their values are read from text, printed and cast.
//!
//! Both the file readers and the functions need these rules, so they stand here once.

pub mod calendar;
pub mod cast;
pub mod decimal;
pub mod parse;
pub mod print;
mod semantics;
mod sql_type;
mod type_name;
mod zone;

pub use semantics::{Dialect, Semantics};
pub use sql_type::{Column, Type, list_array, map_array, struct_array};
pub use zone::Zone;
