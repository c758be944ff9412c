use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use hiveql_types::{Type, decimal};

use crate::Result;

/// An expression with its SQL type, which says more than its Arrow type does.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed {
    pub expr: Expr,
    pub ty: Type,
}

impl Typed {
    /// An expression whose operands are all constant becomes a constant, unless computing it fails:
    /// that error must wait until a row needs the value.
    pub fn new(expr: Expr, ty: Type) -> Self {
        let is_operation = match &expr {
            Expr::ScalarFunction(_) => !expr.is_volatile_node(),
            Expr::BinaryExpr(_) | Expr::Cast(_) | Expr::Case(_) | Expr::InList(_) | Expr::Like(_) => true,
            Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
            _ => false,
        };
        let stop_at_variable = |child: &Expr| {
            Ok(if matches!(child, Expr::Literal(..)) { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
        };
        let is_constant =
            is_operation && matches!(expr.apply_children(stop_at_variable), Ok(TreeNodeRecursion::Continue));
        match is_constant.then(|| evaluate(&expr)) {
            Some(Ok(value)) => Self::literal(value, ty),
            _ => Self { expr, ty },
        }
    }

    pub fn literal(value: ScalarValue, ty: Type) -> Self {
        Self { expr: Expr::Literal(value, None), ty }
    }

    pub fn column(name: &str, ty: Type) -> Self {
        Self { expr: Expr::Column(Column::new_unqualified(name)), ty }
    }

    pub fn null(ty: Type) -> Self {
        Self::literal(ScalarValue::try_new_null(&ty.arrow()).unwrap_or(ScalarValue::Null), ty)
    }

    /// A decimal constant with just the digits that it needs at that scale.
    pub fn decimal(value: i128, scale: u8) -> Self {
        let precision = decimal::digit_count(value).max(scale);
        Self::literal(ScalarValue::Decimal128(Some(value), precision, scale as i8), Type::Decimal(precision, scale))
    }

    /// A decimal constant as Hive's optimizer leaves it: typed by its value, without trailing zeros.
    pub fn trimmed(self) -> Self {
        match self.constant() {
            Some(&ScalarValue::Decimal128(Some(value), _, scale)) => {
                let (value, scale) = decimal::normalize(value, scale as u8);
                Self::decimal(value, scale)
            }
            _ => self,
        }
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn is_null(&self) -> bool {
        self.constant().is_some_and(ScalarValue::is_null)
    }

    pub fn as_text(&self) -> Option<&str> {
        self.constant()?.try_as_str()?
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self.constant()? {
            ScalarValue::Int8(value) => value.map(i64::from),
            ScalarValue::Int16(value) => value.map(i64::from),
            ScalarValue::Int32(value) => value.map(i64::from),
            ScalarValue::Int64(value) => value,
            _ => None,
        }
    }

    pub fn as_boolean(&self) -> Option<bool> {
        if let ScalarValue::Boolean(value) = self.constant()? { *value } else { None }
    }

    /// The value for each row of a batch whose columns the expression names.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        compile(&self.expr, batch.schema().as_ref().clone())?.evaluate(batch)?.into_array(batch.num_rows())
    }
}

pub(crate) fn compile(expr: &Expr, schema: Schema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, &DFSchema::try_from(schema)?, &ExecutionProps::new(), &Default::default())
}

fn evaluate(expr: &Expr) -> Result<ScalarValue> {
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row)?;
    ScalarValue::try_from_array(&compile(expr, Schema::empty())?.evaluate(&batch)?.into_array(1)?, 0)
}

macro_rules! constants {
    ($($native:ty => $variant:ident, $ty:ident;)*) => {$(
        impl From<$native> for Typed {
            fn from(value: $native) -> Self {
                Self::literal(ScalarValue::$variant(Some(value.into())), Type::$ty)
            }
        }
    )*};
}

constants! {
    bool => Boolean, Boolean;
    i32 => Int32, Int;
    i64 => Int64, BigInt;
    f64 => Float64, Double;
    &str => Utf8View, String;
    String => Utf8View, String;
    Vec<u8> => BinaryView, Binary;
}
