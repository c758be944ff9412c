//! Hive's and Spark's operators and functions, as DataFusion expressions.
//!
//! Everything here takes and gives [`Typed`] expressions, and inserts every cast itself.
//! To add a function, add an entry to the table at the top of its family's file.

#[macro_use]
mod rows;

mod aggregate;
mod call;
pub mod coerce;
mod generator;
mod java;
mod kernel;
mod lists;
pub mod operators;
mod scalar;
mod table;
mod typed;
mod window;

pub use call::{Call, Context, Window};
pub use scalar::lambda::{lambda_parameter, lambda_parameter_types, with_single_draw};
pub use table::{Function, Kind, Listing, all, find, reference};
pub use typed::Typed;

use datafusion::error::Result;
