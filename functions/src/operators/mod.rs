//! What SQL writes with symbols and keywords rather than as a call.

mod access;
mod arithmetic;
mod comparison;
mod decimal;
mod interval;
mod logic;

pub use access::{field, field_at, subscript};
pub(crate) use arithmetic::number;
pub use arithmetic::{Arithmetic, arithmetic, negate};
pub use comparison::{Comparison, comparable_pair, compare, in_list};
pub(crate) use decimal::divide_as;
pub use interval::interval;
pub use logic::{all, any, case, is_null, not};
