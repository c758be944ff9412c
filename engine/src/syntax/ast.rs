//! The trees of queries and expressions. Each `at` is the byte of the statement at which the part starts.

use std::fmt;
use std::sync::Arc;

use hiveql_functions::operators::{Arithmetic, Comparison};
use hiveql_types::Type;
use itertools::Itertools;

#[derive(Debug, Clone)]
pub struct Ident {
    pub text: String,
    pub is_quoted: bool,
    pub at: usize,
}

impl Ident {
    pub fn is(&self, name: &str) -> bool {
        self.text.eq_ignore_ascii_case(name) || (!name.is_ascii() && self.text.to_lowercase() == name.to_lowercase())
    }

    pub fn lower(&self) -> String {
        self.text.to_lowercase()
    }
}

/// A dotted name, of at least one part.
#[derive(Debug, Clone)]
pub struct Name(pub Vec<Ident>);

impl Name {
    pub fn at(&self) -> usize {
        self.0[0].at
    }

    pub fn last(&self) -> &Ident {
        &self.0[self.0.len() - 1]
    }

    pub fn parts(&self) -> Vec<String> {
        self.0.iter().map(|part| part.text.clone()).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0.iter().map(|part| &part.text).format("."))
    }
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub at: usize,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    Null,
    Boolean(bool),
    /// As written, with its sign and suffix.
    Number(String),
    Text(String),
    /// `DATE '2020-01-01'`, which unlike a cast must be valid.
    TypedText(Type, String),
    Interval(Expr, String),
    Column(Name),
    /// `*` or `t.*`.
    Star(Vec<Ident>),
    Field(Expr, Ident),
    Subscript(Expr, Expr),
    /// `(a, b)`.
    Row(Vec<Expr>),
    Call(Call),
    Lambda(Vec<Ident>, Expr),
    Cast {
        value: Expr,
        ty: Type,
        is_try: bool,
    },
    Arithmetic(Expr, Arithmetic, Expr),
    Compare(Expr, Comparison, Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Expr),
    Case {
        subject: Option<Expr>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    Between(Expr, Expr, Expr),
    InList(Expr, Vec<Expr>),
    /// `x < ANY (query)`. `IN` is `= ANY`, and `ALL` is the negation of the opposite comparison.
    Any(Expr, Comparison, Query),
    Exists(Query),
    Scalar(Query),
}

#[derive(Debug, Clone)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Expr>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub filter: Option<Expr>,
    pub over: Option<WindowSpec>,
}

#[derive(Debug, Clone, Default)]
pub struct WindowSpec {
    /// A named window that supplies the parts that this one lacks.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone)]
pub struct Frame {
    pub counts_rows: bool,
    pub start: Bound,
    pub end: Bound,
}

/// With no distance, a bound is `UNBOUNDED`.
#[derive(Debug, Clone)]
pub enum Bound {
    Preceding(Option<Expr>),
    Current,
    Following(Option<Expr>),
}

#[derive(Debug, Clone)]
pub struct SortKey {
    pub value: Expr,
    pub ascends: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Debug, Clone)]
pub struct Query {
    pub ctes: Vec<Arc<Cte>>,
    pub body: Box<Body>,
    pub ending: Ending,
    pub at: usize,
}

/// The clauses that may follow any query.
#[derive(Debug, Clone, Default)]
pub struct Ending {
    /// Also `SORT BY`, which a total order satisfies.
    pub order_by: Vec<SortKey>,
    pub distribute_by: Vec<Expr>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
}

#[derive(Debug)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub query: Query,
}

#[derive(Debug, Clone)]
pub enum Body {
    Select(Select),
    Values(Vec<Vec<Item>>),
    Nested(Query),
    /// Of two queries, or for `UNION` of any number.
    Set {
        operator: SetOperator,
        all: bool,
        inputs: Vec<Query>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, Default)]
pub struct Select {
    pub distinct: bool,
    pub items: Vec<Item>,
    pub from: Option<Source>,
    /// Those that follow the select list where `FROM` came first.
    pub lateral_views: Vec<LateralView>,
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    pub windows: Vec<(Ident, WindowSpec)>,
    pub qualify: Option<Expr>,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub value: Expr,
    /// Only a table-generating function takes several.
    pub aliases: Vec<Ident>,
}

#[derive(Debug, Clone, Default)]
pub struct GroupBy {
    pub keys: Vec<Expr>,
    /// Each grouping set, as indexes into the keys. A plain `GROUP BY` has none.
    pub sets: Option<Vec<Vec<usize>>>,
}

/// What a `FROM` clause reads.
#[derive(Debug, Clone)]
pub struct Source {
    pub kind: Box<SourceKind>,
    pub at: usize,
}

#[derive(Debug, Clone)]
pub enum SourceKind {
    Table(Name),
    Query(Query),
    Function(Expr),
    /// A source that sees the columns to its left.
    Lateral(Source),
    Unpivot {
        input: Source,
        keeps_nulls: bool,
        value: Ident,
        name: Ident,
        columns: Vec<Item>,
    },
    Alias(Source, Ident, Vec<Ident>),
    Sample(Source, Sample),
    Join(Source, JoinKind, Source, JoinCondition),
    /// Each input with whether it is preserved, and its keys.
    UniqueJoin(Vec<(bool, Source, Vec<Expr>)>),
    LateralView(Source, LateralView),
    Pivot {
        input: Source,
        aggregates: Vec<Item>,
        column: Expr,
        values: Vec<Item>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<Ident>),
    Natural,
}

#[derive(Debug, Clone)]
pub struct LateralView {
    pub is_outer: bool,
    pub call: Expr,
    pub alias: Option<Ident>,
    pub columns: Vec<Ident>,
}

#[derive(Debug, Clone)]
pub enum Sample {
    Rows(usize),
    Percent { share: f64, seed: Option<usize> },
    Bucket { number: usize, out_of: usize, on: Vec<Expr> },
}

impl Expr {
    pub fn new(kind: ExprKind, at: usize) -> Self {
        Self { kind: Box::new(kind), at }
    }

    pub fn call(name: &str, arguments: impl Into<Vec<Expr>>, at: usize) -> Self {
        let call = Call {
            name: name.into(),
            arguments: arguments.into(),
            distinct: false,
            ignore_nulls: false,
            filter: None,
            over: None,
        };
        Self::new(ExprKind::Call(call), at)
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self { at: self.at, kind: Box::new(ExprKind::Not(self)) } } else { self }
    }
}

impl Query {
    pub fn new(body: Body, at: usize) -> Self {
        Self { ctes: Vec::new(), body: Box::new(body), ending: Ending::default(), at }
    }

    /// `SELECT * FROM source`.
    pub fn all_of(source: Source) -> Self {
        let (at, star) = (source.at, Expr::new(ExprKind::Star(Vec::new()), source.at));
        Self::new(Body::Select(Select { items: vec![star.into()], from: Some(source), ..Select::default() }), at)
    }
}

impl Source {
    pub fn new(kind: SourceKind, at: usize) -> Self {
        Self { kind: Box::new(kind), at }
    }
}

impl From<Expr> for Item {
    fn from(value: Expr) -> Self {
        Self { value, aliases: Vec::new() }
    }
}
