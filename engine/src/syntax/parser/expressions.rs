use hiveql_functions::operators::{Arithmetic, Comparison};
use hiveql_types::{Dialect, Type};

use super::Parser;
use crate::error::Result;
use crate::syntax::ast::{Bound, Call, Expr, ExprKind, Frame, Query, SortKey, WindowSpec};
use crate::syntax::lexer::Kind;

const UNITS: [&str; 10] =
    ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];

pub(super) const COMPARISONS: [(&str, Comparison); 9] = [
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("<>", Comparison::NotEqual),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
    ("<=>", Comparison::Same),
];

/// Each operator, with how tightly it binds in Hive and in Spark. `||` is no arithmetic.
const OPERATORS: [(&str, Option<Arithmetic>, u8, u8); 10] = [
    ("|", Some(Arithmetic::BitOr), 1, 1),
    ("&", Some(Arithmetic::BitAnd), 2, 3),
    ("||", None, 3, 4),
    ("+", Some(Arithmetic::Add), 4, 4),
    ("-", Some(Arithmetic::Subtract), 4, 4),
    ("*", Some(Arithmetic::Multiply), 5, 5),
    ("/", Some(Arithmetic::Divide), 5, 5),
    ("%", Some(Arithmetic::Remainder), 5, 5),
    ("div", Some(Arithmetic::Quotient), 5, 5),
    ("^", Some(Arithmetic::BitXor), 6, 2),
];

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.nested(1, |parser| {
            parser.chain(&["or"], ExprKind::Or, |parser| parser.chain(&["and", "&&"], ExprKind::And, Self::negation))
        })
    }

    pub(super) fn exprs(&mut self) -> Result<Vec<Expr>> {
        self.list(Self::expr)
    }

    fn chain(
        &mut self,
        words: &[&'static str],
        join: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let (at, mut operands) = (self.at(), vec![operand(self)?]);
        while self.eat_any(words).is_some() {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { Expr::new(join(operands), at) })
    }

    fn negation(&mut self) -> Result<Expr> {
        let at = self.at();
        match self.eat_any(&["not", "!"]) {
            Some(_) => Ok(Expr::new(ExprKind::Not(self.nested(1, Self::negation)?), at)),
            None => self.nested(0, Self::predicate),
        }
    }

    fn predicate(&mut self) -> Result<Expr> {
        let mut value = self.arithmetic(0)?;
        loop {
            let at = self.at();
            let is_test = |word: &&str| self.sees_after(1, word);
            let is_negated = (self.sees("not") || self.sees("!"))
                && ["in", "between", "like", "ilike", "rlike", "regexp"].iter().any(is_test);
            self.next += usize::from(is_negated);
            value = if let Some(comparison) = self.choose(&COMPARISONS) {
                self.comparison(value, comparison, at)?
            } else if self.eat("is") {
                self.is_test(value, at)?
            } else if self.eat("between") {
                let low = self.arithmetic(0)?;
                self.expect("and")?;
                Expr::new(ExprKind::Between(value, low, self.arithmetic(0)?), at)
            } else if self.eat("in") {
                self.membership(value, at)?
            } else if let Some(name) = self.eat_any(&["like", "ilike", "rlike", "regexp"]) {
                value = self.pattern_test(name, value, is_negated, at)?;
                self.deepen(1)?;
                continue;
            } else {
                return Ok(value);
            }
            .negated_if(is_negated);
            self.deepen(1)?;
        }
    }

    fn membership(&mut self, value: Expr, at: usize) -> Result<Expr> {
        let kind = match self.subquery()? {
            Some(query) => ExprKind::Any(value, Comparison::Equal, query),
            None => ExprKind::InList(value, self.in_parentheses(Self::exprs)?),
        };
        Ok(Expr::new(kind, at))
    }

    fn comparison(&mut self, left: Expr, comparison: Comparison, at: usize) -> Result<Expr> {
        use Comparison::*;
        let start = self.next;
        if let Some(quantifier) = self.eat_any(&["any", "some", "all"])
            && let Some(query) = self.subquery()?
        {
            let opposite = match comparison {
                Equal => NotEqual,
                NotEqual => Equal,
                Less => GreaterOrEqual,
                LessOrEqual => Greater,
                Greater => LessOrEqual,
                GreaterOrEqual => Less,
                Same => return Err(self.error("`<=>` takes no ANY or ALL")),
            };
            let is_all = quantifier == "all";
            return Ok(Expr::new(ExprKind::Any(left, if is_all { opposite } else { comparison }, query), at)
                .negated_if(is_all));
        }
        self.next = start;
        let mut right = if self.sees("not") { self.negation()? } else { self.arithmetic(0)? };
        // Hive's `IN` binds tighter than its `=`.
        if self.is_hive() && matches!(comparison, Equal | NotEqual | Same) && self.eat("in") {
            right = self.membership(right, at)?;
        }
        Ok(Expr::new(ExprKind::Compare(left, comparison, right), at))
    }

    fn is_test(&mut self, value: Expr, at: usize) -> Result<Expr> {
        let is_negated = self.eat("not");
        if self.eat("distinct from") {
            return Ok(
                Expr::new(ExprKind::Compare(value, Comparison::Same, self.arithmetic(0)?), at).negated_if(!is_negated)
            );
        }
        let name = self.choose(&[("null", "isnull"), ("unknown", "isnull"), ("true", "istrue"), ("false", "isfalse")]);
        Ok(Expr::call(name.ok_or_else(|| self.expected("NULL, TRUE, FALSE or DISTINCT FROM"))?, [value], at)
            .negated_if(is_negated))
    }

    fn pattern_test(&mut self, name: &str, value: Expr, is_negated: bool, at: usize) -> Result<Expr> {
        let Some(quantifier) = self.sees_after(1, "(").then(|| self.eat_any(&["any", "some", "all"])).flatten() else {
            let mut arguments = vec![value, self.arithmetic(0)?];
            arguments.extend(self.after("escape", Self::primary)?);
            return Ok(Expr::call(name, arguments, at).negated_if(is_negated));
        };
        // Spark negates each test, and Hive their outcome.
        let negates_each = is_negated && !self.is_hive();
        let tests = self
            .in_parentheses(Self::exprs)?
            .into_iter()
            .map(|pattern| Expr::call(name, [value.clone(), pattern], at).negated_if(negates_each))
            .collect();
        Ok(Expr::new(if quantifier == "all" { ExprKind::And(tests) } else { ExprKind::Or(tests) }, at)
            .negated_if(is_negated && !negates_each))
    }

    /// A chain of operators that bind tighter than `looser`.
    fn arithmetic(&mut self, looser: u8) -> Result<Expr> {
        let mut value = self.unary()?;
        while let Some(&(_, operation, in_hive, in_spark)) = OPERATORS.iter().find(|operator| self.sees(operator.0))
            && let tightness = (if self.is_hive() { in_hive } else { in_spark })
            && tightness > looser
        {
            let at = self.at();
            self.next += 1;
            let right = self.nested(0, |parser| parser.arithmetic(tightness))?;
            match (operation, &mut *value.kind) {
                (None, ExprKind::Call(call)) if call.name == "concat" && call.over.is_none() => {
                    call.arguments.push(right)
                }
                _ => {
                    self.deepen(1)?;
                    value = match operation {
                        Some(operation) => Expr::new(ExprKind::Arithmetic(value, operation, right), at),
                        None => Expr::call("concat", [value, right], at),
                    };
                }
            }
        }
        Ok(value)
    }

    fn unary(&mut self) -> Result<Expr> {
        let at = self.at();
        let Some(sign) = self.eat_any(&["-", "+", "~"]) else { return self.nested(0, Self::postfix) };
        let operand = self.nested(1, Self::unary)?;
        Ok(match (sign, &*operand.kind) {
            ("-", ExprKind::Number(digits)) if !digits.starts_with('-') => {
                Expr::new(ExprKind::Number(format!("-{digits}")), at)
            }
            ("-", _) => Expr::call("negative", [operand], at),
            ("+", _) => Expr::call("positive", [operand], at),
            _ => Expr::new(
                ExprKind::Arithmetic(operand, Arithmetic::BitXor, Expr::new(ExprKind::Number("-1Y".into()), at)),
                at,
            ),
        })
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut value = self.primary()?;
        loop {
            let at = self.at();
            let kind = if self.eat("[") {
                let key = self.expr()?;
                self.expect("]")?;
                ExprKind::Subscript(value, key)
            } else if self.eat(".") {
                ExprKind::Field(value, self.ident()?)
            } else {
                return Ok(value);
            };
            self.deepen(1)?;
            value = Expr::new(kind, at);
        }
    }

    /// The unit of time that is next, in the singular.
    fn unit(&self) -> Option<&'static str> {
        let word = self.spelling(0);
        UNITS.into_iter().find(|unit| unit.eq_ignore_ascii_case(word.strip_suffix(['s', 'S']).unwrap_or(word)))
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = match *self.peek() {
            Kind::Number(digits) => {
                self.next += 1;
                ExprKind::Number(digits.to_owned())
            }
            Kind::Text(_) => ExprKind::Text(self.string()?),
            Kind::Symbol("(") => return self.parenthesized(),
            Kind::Symbol("*") => return Ok(Expr::new(ExprKind::Star(Vec::new()), at)).inspect(|_| self.next += 1),
            Kind::Word(_) | Kind::Quoted(_) => return self.word(),
            _ => return Err(self.expected("a value")),
        };
        self.with_bare_unit(Expr::new(kind, at))
    }

    /// Hive's `30 days`, with no `INTERVAL`. In Spark that word is an alias.
    fn with_bare_unit(&mut self, amount: Expr) -> Result<Expr> {
        let at = amount.at;
        if self.is_hive() && self.unit().is_some_and(|unit| unit != "week" && unit != "quarter") {
            self.interval_of(amount, at)
        } else {
            Ok(amount)
        }
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let at = self.at();
        if let Some(query) = self.subquery()? {
            return Ok(Expr::new(ExprKind::Scalar(query), at));
        }
        let mut values = self.in_parentheses(Self::exprs)?;
        match values.len() {
            1 if matches!(*values[0].kind, ExprKind::Number(_) | ExprKind::Text(_)) => {
                self.with_bare_unit(values.remove(0))
            }
            1 => Ok(values.remove(0)),
            _ => Ok(Expr::new(ExprKind::Row(values), at)),
        }
    }

    /// A query in parentheses, if that is what they hold. `((SELECT 1) + 1)` starts like one and is none.
    pub(super) fn subquery(&mut self) -> Result<Option<Query>> {
        let opened = (0..).take_while(|&count| self.sees_after(count, "(")).take(super::DEEPEST).count();
        if opened == 0 || !self.starts_query(opened) {
            return Ok(None);
        }
        // Each inner parenthesis must close before another, or before a clause of a query.
        let (mut depth, mut lowest) = (opened, opened);
        for count in opened.. {
            match self.ahead(count).kind {
                _ if lowest == 1 => break,
                Kind::End => break,
                Kind::Symbol("(") => depth += 1,
                Kind::Symbol(")") => depth -= 1,
                _ => {}
            }
            let continues_query = || {
                [")", "union", "intersect", "except", "minus", "order by", "limit"]
                    .iter()
                    .any(|words| self.sees_after(count + 1, words))
            };
            if depth < lowest && !continues_query() {
                return Ok(None);
            }
            lowest = lowest.min(depth);
        }
        self.in_parentheses(Self::query).map(Some)
    }

    fn word(&mut self) -> Result<Expr> {
        let at = self.at();
        let is_before_text = matches!(self.ahead(1).kind, Kind::Text(_));
        let literal_type = [
            ("date", Type::Date),
            ("timestamp", self.dialect.timestamp()),
            ("timestamp_ntz", Type::Timestamp),
            ("timestamp_ltz", Type::Instant),
            ("timestamplocaltz", Type::Instant),
        ];
        let kind = if self.eat("null") {
            ExprKind::Null
        } else if let Some(truth) = self.choose(&[("true", true), ("false", false)]) {
            ExprKind::Boolean(truth)
        } else if self.eat("case") {
            self.case()?
        } else if is_before_text && let Some((_, ty)) = literal_type.into_iter().find(|(name, _)| self.eat(name)) {
            ExprKind::TypedText(ty, self.string()?)
        } else if is_before_text && self.eat("x") {
            return Ok(Expr::call("unhex", [self.primary()?], at));
        } else if self.sees("interval")
            && matches!(self.ahead(1).kind, Kind::Text(_) | Kind::Number(_) | Kind::Symbol("(" | "-" | "+"))
        {
            self.next += 1;
            return self.interval(at);
        } else if self.sees("exists (")
            && self.starts_query((1..).take_while(|&count| self.sees_after(count, "(")).count() + 1)
        {
            self.next += 1;
            ExprKind::Exists(self.in_parentheses(Self::query)?)
        } else if self.sees_after(1, "(") && !self.sees("from") && !self.sees("select") {
            return self.call();
        } else if self.sees_alias()
            || self.sees_after(1, ".")
            || ["left", "right", "offset", "window", "anti", "semi", "minus", "sort", "cluster", "natural"]
                .iter()
                .any(|word| self.sees(word))
        {
            let name = self.name()?;
            if self.eat(". *") { ExprKind::Star(name.0) } else { ExprKind::Column(name) }
        } else {
            return Err(self.expected("a value"));
        };
        Ok(Expr::new(kind, at))
    }

    fn case(&mut self) -> Result<ExprKind> {
        let subject = (!self.sees("when")).then(|| self.expr()).transpose()?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.sees("when") {
            self.expect("when")?;
            let condition = self.expr()?;
            self.expect("then")?;
            branches.push((condition, self.expr()?));
        }
        let otherwise = self.after("else", Self::expr)?;
        self.expect("end").map(|()| ExprKind::Case { subject, branches, otherwise })
    }

    /// What follows `INTERVAL`: `'1' DAY`, `1 day 2 hours`, `'1-2' YEAR TO MONTH` or `'3 days'`.
    fn interval(&mut self, at: usize) -> Result<Expr> {
        let add = |left, right| Expr::new(ExprKind::Arithmetic(left, Arithmetic::Add, right), at);
        let dialect = std::mem::replace(&mut self.dialect, Dialect::Spark);
        let amount = self.unary();
        self.dialect = dialect;
        let amount = amount?;
        if let (ExprKind::Text(text), None) = (&*amount.kind, self.unit()) {
            let words: Vec<_> = text.split_whitespace().filter(|word| !word.eq_ignore_ascii_case("interval")).collect();
            let parts = words.as_chunks().0.iter().map(|[amount, unit]: &[&str; 2]| {
                Expr::new(
                    ExprKind::Interval(
                        Expr::new(ExprKind::Number((*amount).into()), at),
                        unit.to_lowercase().trim_end_matches('s').into(),
                    ),
                    at,
                )
            });
            return parts
                .reduce(add)
                .filter(|_| words.len() % 2 == 0 && words.len() < 40)
                .ok_or_else(|| self.expected("a unit of time"));
        }
        let first = self.interval_of(amount, at)?;
        let has_more = matches!(self.peek(), Kind::Number(_) | Kind::Text(_));
        if has_more { Ok(add(first, self.nested(1, |parser| parser.interval(at))?)) } else { Ok(first) }
    }

    fn interval_of(&mut self, amount: Expr, at: usize) -> Result<Expr> {
        let unit = self.unit().ok_or_else(|| self.expected("a unit of time"))?;
        self.next += 1;
        if !self.eat("to") {
            return Ok(Expr::new(ExprKind::Interval(amount, unit.into()), at));
        }
        let last = self.unit().ok_or_else(|| self.expected("a unit of time"))?;
        self.next += 1;
        let ExprKind::Text(text) = *amount.kind else {
            return Err(self.error("an interval of several units needs a string"));
        };
        let (sign, text) = text.trim().strip_prefix('-').map_or(("", text.trim()), |rest| ("-", rest));
        let (ty, lead) = match (unit, last) {
            ("year", "month") => (Type::YearMonth, ""),
            ("day", _) => (Type::DayTime, ""),
            ("hour", _) => (Type::DayTime, "0 "),
            _ => (Type::DayTime, "0 0:"),
        };
        Ok(Expr::new(ExprKind::TypedText(ty, format!("{sign}{lead}{text}")), at))
    }

    fn call(&mut self) -> Result<Expr> {
        let (at, name) = (self.at(), self.ident()?.lower());
        self.expect("(")?;
        if matches!(name.as_str(), "cast" | "try_cast") {
            let value = self.expr()?;
            self.expect("as")?;
            let ty = self.sql_type()?;
            return self.expect(")").map(|()| Expr::new(ExprKind::Cast { value, ty, is_try: name != "cast" }, at));
        }
        let distinct = self.eat_any(&["distinct", "all"]) == Some("distinct");
        let (name, mut arguments) = if self.sees(")") { (name, Vec::new()) } else { self.arguments(name, at)? };
        let nulls = |parser: &mut Self| parser.eat_any(&["ignore nulls", "respect nulls"]) == Some("ignore nulls");
        let ignores_inside = nulls(self);
        self.expect(")")?;
        if matches!(name.as_str(), "percentile_cont" | "percentile_disc") {
            self.expect("within group ( order by")?;
            let key = self.sort_key()?;
            self.expect(")")?;
            arguments.splice(..0, [key.value, Expr::new(ExprKind::Boolean(key.ascends), at)]);
        }
        let filter = self.after("filter ( where", |parser| {
            parser.expr().and_then(|condition| parser.expect(")").map(|()| condition))
        })?;
        let ignore_nulls = nulls(self) || ignores_inside;
        let over = self.after("over", Self::window_spec)?;
        Ok(Expr::new(ExprKind::Call(Call { name, arguments, distinct, ignore_nulls, filter, over }), at))
    }

    /// A call's arguments, which the standard's functions separate with keywords. These may change the function.
    fn arguments(&mut self, name: String, at: usize) -> Result<(String, Vec<Expr>)> {
        let text = |text: String| Expr::new(ExprKind::Text(text), at);
        if name == "extract" && self.sees_after(1, "from") {
            let unit = text(self.ident()?.text);
            self.next += 1;
            return Ok((name, vec![unit, self.expr()?]));
        }
        let unit_function = match name.as_str() {
            "timestampadd" | "dateadd" | "date_add" => Some("timestampadd"),
            "timestampdiff" | "datediff" | "date_diff" => Some("timestampdiff"),
            _ => None,
        };
        if let (Some(function), Some(unit), true) = (unit_function, self.unit(), self.sees_after(1, ",")) {
            let mut arguments = self.exprs()?;
            // With two arguments, the first is a column named like a unit.
            if arguments.len() == 3 {
                arguments[0] = text(unit.into());
                return Ok((function.into(), arguments));
            }
            return Ok((name, arguments));
        }
        let side = (name == "trim" && !self.sees_after(1, ")"))
            .then(|| self.choose(&[("leading", "ltrim"), ("trailing", "rtrim"), ("both", "btrim")]))
            .flatten();
        let first = match name.as_str() {
            "trim" if self.sees("from") => text(" ".into()),
            "position" => self.arithmetic(0)?,
            _ => self.argument()?,
        };
        if name == "trim" && self.eat("from") {
            let (name, value) = (side.unwrap_or("trim"), self.expr()?);
            let is_text_first = name == "btrim" || self.dialect == Dialect::Hive;
            return Ok((name.into(), if is_text_first { vec![value, first] } else { vec![first, value] }));
        }
        if name == "floor" && self.eat("to") {
            return Ok((format!("floor_{}", self.ident()?.lower()), vec![first]));
        }
        let separators: &[&str] = match name.as_str() {
            "substr" | "substring" | "overlay" => &[",", "placing", "from", "for"],
            "position" => &[",", "in"],
            _ => &[","],
        };
        let mut arguments = vec![first];
        while self.eat_any(separators).is_some() {
            arguments.push(self.argument()?);
        }
        Ok((side.map_or(name, str::to_owned), arguments))
    }

    fn argument(&mut self) -> Result<Expr> {
        let at = self.at();
        let names = (1..).step_by(2).take_while(|&count| self.sees_after(count + 1, ",")).take(8).count();
        let parameters = match () {
            () if self.sees_after(1, "->") => vec![self.ident()?],
            () if self.sees("(") && self.sees_after(2 * names + 2, ") ->") => self.tuple(Self::ident)?,
            () => return self.expr(),
        };
        self.expect("->")?;
        Ok(Expr::new(ExprKind::Lambda(parameters, self.expr()?), at))
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expr()?;
        let ascends = self.eat_any(&["asc", "desc"]) != Some("desc");
        Ok(SortKey { value, ascends, nulls_first: self.choose(&[("nulls first", true), ("nulls last", false)]) })
    }

    /// Keys to sort by. Hive lets one pair of parentheses enclose them all.
    pub(super) fn sort_keys(&mut self) -> Result<Vec<SortKey>> {
        let mut depth = 0;
        let mut inside = (0..).map(|count| &self.ahead(count).kind).take_while(|kind| {
            depth += i32::from(**kind == Kind::Symbol("(")) - i32::from(**kind == Kind::Symbol(")"));
            depth > 0 && **kind != Kind::End
        });
        let is_word = |kind: &Kind, word: &str| matches!(kind, Kind::Word(found) if found.eq_ignore_ascii_case(word));
        let first_mark = inside.find(|kind| ["asc", "desc", "select", "over"].iter().any(|word| is_word(kind, word)));
        let is_enclosed = first_mark.is_some_and(|kind| is_word(kind, "asc") || is_word(kind, "desc"));
        let keys = if is_enclosed { self.tuple(Self::sort_key)? } else { self.list(Self::sort_key)? };
        Ok(match &keys[..] {
            [only] if let ExprKind::Row(values) = &*only.value.kind => {
                values.iter().map(|value| SortKey { value: value.clone(), ..only.clone() }).collect()
            }
            _ => keys,
        })
    }

    /// Expressions, which one pair of parentheses may enclose.
    pub(super) fn keys(&mut self) -> Result<Vec<Expr>> {
        let keys = self.exprs()?;
        Ok(
            if let [only] = &keys[..]
                && let ExprKind::Row(values) = &*only.kind
            {
                values.clone()
            } else {
                keys
            },
        )
    }

    pub(super) fn window_spec(&mut self) -> Result<WindowSpec> {
        if !self.sees("(") {
            return Ok(WindowSpec { base: Some(self.ident()?), ..WindowSpec::default() });
        }
        self.in_parentheses(|parser| {
            let is_clause = parser.sees_after(1, "by") || ["rows", "range", ")"].iter().any(|word| parser.sees(word));
            let base = (!is_clause).then(|| parser.ident()).transpose()?;
            let partition_by = parser
                .eat_any(&["partition by", "distribute by", "cluster by"])
                .map(|_| parser.keys())
                .transpose()?
                .unwrap_or_default();
            let order_by =
                parser.eat_any(&["order by", "sort by"]).map(|_| parser.sort_keys()).transpose()?.unwrap_or_default();
            let frame = parser.choose(&[("rows", true), ("range", false)]).map(|counts_rows| {
                let has_end = parser.eat("between");
                let start = parser.bound()?;
                let end = if has_end { parser.expect("and").and_then(|()| parser.bound())? } else { Bound::Current };
                Ok(Frame { counts_rows, start, end })
            });
            Ok(WindowSpec {
                base,
                partition_by,
                order_by,
                frame: frame.transpose().map_err(|error: crate::Error| error)?,
            })
        })
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat("current row") {
            return Ok(Bound::Current);
        }
        let distance = (!self.eat("unbounded")).then(|| self.arithmetic(0)).transpose()?;
        if self.eat("preceding") {
            Ok(Bound::Preceding(distance))
        } else {
            self.expect("following").map(|()| Bound::Following(distance))
        }
    }
}
