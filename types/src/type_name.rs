//! Reads a type as a metastore spells it, such as `map<string,array<decimal(10,2)>>`.

use std::str::FromStr;

use crate::Type;

const MAX_DEPTH: usize = 100;

impl Type {
    /// The primitive type with that name and those parameters, as in `decimal(10, 2)`.
    pub fn primitive(name: &str, parameters: &[u32]) -> Result<Type, String> {
        Ok(match (name.to_ascii_lowercase().as_str(), parameters) {
            ("void", []) => Type::Null,
            ("boolean", []) => Type::Boolean,
            ("tinyint" | "byte", []) => Type::TinyInt,
            ("smallint" | "short", []) => Type::SmallInt,
            ("int" | "integer", []) => Type::Int,
            ("bigint" | "long", []) => Type::BigInt,
            ("float" | "real", []) => Type::Float,
            ("double", []) => Type::Double,
            ("decimal" | "numeric" | "dec", digits) => match *digits {
                [] => Type::Decimal(10, 0),
                [precision @ 1..=38] => Type::Decimal(precision as u8, 0),
                [precision @ 1..=38, scale] if scale <= precision => Type::Decimal(precision as u8, scale as u8),
                _ => return Err("a decimal has a precision of 1 to 38, and a scale no larger than that".into()),
            },
            ("string", []) => Type::String,
            ("varchar", &[length @ (1..)]) => Type::Varchar(length),
            ("char" | "character", &[length @ 1..=65535]) => Type::Char(length),
            ("varchar" | "char" | "character", _) => return Err(format!("`{name}` needs a length, as in {name}(10)")),
            ("binary", []) => Type::Binary,
            ("date", []) => Type::Date,
            ("timestamp" | "timestamp_ntz", []) => Type::Timestamp,
            ("timestamp with local time zone" | "timestamplocaltz" | "timestamp_ltz", []) => Type::Instant,
            ("interval_year_month", []) => Type::YearMonth,
            ("interval_day_time", []) => Type::DayTime,
            _ => return Err(format!("`{name}` is not a type")),
        })
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut reader = Reader(text);
        reader.ty(0).filter(|_| reader.0.trim().is_empty()).ok_or_else(|| format!("`{text}` is not a type"))
    }
}

struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, symbol: char) -> bool {
        self.0.trim_start().strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }

    fn until(&mut self, stops: &[char]) -> &'a str {
        let (word, rest) = self.0.split_at(self.0.find(stops).unwrap_or(self.0.len()));
        self.0 = rest;
        word.trim()
    }

    fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            (items.is_empty() || self.eat(',')).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn field_name(&mut self) -> Option<String> {
        let mut pieces = Vec::new();
        while self.eat('`') {
            let (piece, rest) = self.0.split_once('`')?;
            pieces.push(piece);
            self.0 = rest;
        }
        let name = if pieces.is_empty() { self.until(&[':']).to_owned() } else { pieces.join("`") };
        self.eat(':').then_some(name)
    }

    fn ty(&mut self, depth: usize) -> Option<Type> {
        (depth < MAX_DEPTH).then_some(())?;
        let name = self.until(&['<', '>', '(', ',']).to_ascii_lowercase();
        if self.eat('(') {
            let parameters = self.list(')', |reader| reader.until(&[',', ')']).parse().ok())?;
            return Type::primitive(&name, &parameters).ok();
        }
        if !self.eat('<') {
            return Type::primitive(&name, &[]).ok();
        }
        if name == "struct" {
            return self.list('>', |reader| Some((reader.field_name()?, reader.ty(depth + 1)?))).map(Type::structure);
        }
        match (name.as_str(), self.list('>', |reader| reader.ty(depth + 1))?.as_slice()) {
            ("array", [element]) => Some(Type::array(element.clone())),
            ("map", [key, value]) => Some(Type::map(key.clone(), value.clone())),
            ("uniontype", variants) => Some(Type::Union(variants.into())),
            _ => None,
        }
    }
}
