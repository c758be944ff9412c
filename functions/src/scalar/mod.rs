//! Functions of one row, a family in each file.

pub mod array;
pub mod conditional;
pub mod conversion;
pub mod datetime;
pub mod encoding;
pub mod format;
pub mod hash;
pub mod json;
pub mod lambda;
pub mod map;
pub mod math;
mod reflect;
pub mod regex;
mod rounding;
pub mod string;
pub mod system;
pub mod web;
mod xpath;
