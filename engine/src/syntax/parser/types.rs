use hiveql_types::Type;

use super::Parser;
use crate::error::{Error, Result};

const NAMES: [&str; 16] = [
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "float",
    "double",
    "decimal",
    "string",
    "varchar",
    "char",
    "binary",
    "boolean",
    "date",
    "timestamp",
    "array",
    "struct",
];

impl Parser<'_> {
    pub(super) fn sql_type(&mut self) -> Result<Type> {
        // Types are walked by plain recursion all over, so they may nest only 100 deep.
        self.nested(10, |parser| {
            let at = parser.at();
            let ty = match parser.eat_any(&["array <", "map <", "struct <", "uniontype <"]) {
                None => return parser.primitive_type(),
                Some("struct <") => Type::structure(parser.list(Self::struct_field)?),
                Some(opening) => match (opening, &parser.list(Self::sql_type)?[..]) {
                    ("array <", [element]) => Type::array(element.clone()),
                    ("map <", [key, value]) => Type::map(key.clone(), value.clone()),
                    ("uniontype <", variants) => Type::Union(variants.into()),
                    _ => return Err(Error::invalid("an array has one type in its brackets, and a map two").at(at)),
                },
            };
            parser.expect(">").map(|()| ty)
        })
    }

    fn struct_field(&mut self) -> Result<(String, Type)> {
        let name = self.ident()?;
        self.eat(":");
        let ty = self.sql_type()?;
        self.refuse(&["not null"])?;
        self.after("comment", Self::string)?;
        Ok((if self.is_hive() { name.lower() } else { name.text }, ty))
    }

    fn primitive_type(&mut self) -> Result<Type> {
        for (words, ty) in [
            ("timestamp with local time zone", Type::Instant),
            ("timestamp without time zone", Type::Timestamp),
            ("timestamp", self.dialect.timestamp()),
            ("double precision", Type::Double),
            ("interval year to month", Type::YearMonth),
            ("interval day to second", Type::DayTime),
        ] {
            if self.eat(words) {
                return Ok(ty);
            }
        }
        let name = self.ident().map_err(|_| self.expected("a type"))?;
        let parameters = self.optional_tuple(Self::number)?;
        if self.is_hive() && name.is("char") && parameters > vec![255] {
            return Err(Error::invalid("in Hive, a CHAR holds at most 255 characters").at(name.at));
        }
        Type::primitive(&name.text, &parameters).map_err(|problem| {
            let error = Error::invalid(problem).at(name.at);
            if NAMES.iter().any(|known| name.is(known)) { error } else { error.suggesting(&name.text, NAMES) }
        })
    }
}
