//! The Java methods that scripts reach through `reflect`, each as one of our own functions.

use datafusion::common::plan_err;
use hiveql_types::Type;

use crate::operators::{self, Arithmetic, Comparison, arithmetic};
use crate::rows::Str;
use crate::{Call, Result, Typed};

pub fn static_method(call: Call) -> Result<Typed> {
    let (class, method) = (call.constant_text(0)?, call.constant_text(1)?);
    let inner = call.with(&call.arguments[2..]);
    let (first, count) = (|| inner.get(0), inner.arguments.len());
    let is_utf8 = || {
        count == 1
            || inner.arguments[1]
                .as_text()
                .is_some_and(|name| ["utf-8", "utf8"].contains(&name.to_ascii_lowercase().as_str()))
    };
    let of_doubles = |name: &str| call.invoke(name, inner.all_as(&Type::Double)?);
    let result = match (class.strip_prefix("java.lang.").unwrap_or(class), method, count) {
        ("java.net.URLDecoder", "decode", 1 | 2) if is_utf8() => call.invoke("url_decode", [first()]),
        ("java.net.URLEncoder", "encode", 1 | 2) if is_utf8() => call.invoke("url_encode", [first()]),
        ("java.util.UUID", "randomUUID", 0) => call.invoke("uuid", []),
        ("java.util.UUID", "fromString", 1) => call.invoke("lower", [first()]),
        ("org.json.simple.JSONObject" | "org.json.simple.JSONValue", "escape", 1) => escape_json(inner.clone()),
        ("org.apache.commons.codec.digest.DigestUtils", "md5Hex", 1) => call.invoke("md5", [first()]),
        ("org.apache.commons.codec.digest.DigestUtils", "sha1Hex" | "shaHex", 1) => call.invoke("sha1", [first()]),
        ("org.apache.commons.codec.digest.DigestUtils", "sha256Hex", 1) => call.invoke("sha2", [first(), 256.into()]),
        ("System", "currentTimeMillis", 0) => Ok((call.context.now / 1000).into()),
        ("String", "valueOf", 1) | ("Integer" | "Long" | "Double", "toString", 1) => Ok(first()),
        ("String", "isEmpty", 0) => Ok(true.into()),
        ("Integer", "parseInt" | "valueOf", 1) => call.cast(first(), &Type::Int),
        ("Integer", "parseInt" | "valueOf", 2) | ("Long", "parseLong" | "valueOf", 2) => {
            rows!(inner, |digits: Str, radix: i32| -> i64 {
                (2..=36).contains(&radix).then(|| i64::from_str_radix(digits, radix as u32).ok())?
            })
        }
        ("Long", "parseLong" | "valueOf", 1) => call.cast(first(), &Type::BigInt),
        ("Double", "parseDouble" | "valueOf", 1) => call.cast(first(), &Type::Double),
        ("Integer", "toHexString", 1) => call.invoke("printf", ["%x".into(), inner.argument(0, &Type::Int)?]),
        ("Long", "toHexString", 1) => call.invoke("printf", ["%x".into(), inner.argument(0, &Type::BigInt)?]),
        ("Integer", "toBinaryString", 1) => rows!(inner, |value: i32| -> Str { Some(format!("{value:b}")) }),
        ("Long", "toBinaryString", 1) => call.invoke("bin", [first()]),
        ("Math", "random", 0) => call.invoke("rand", []),
        ("Math", "max", 2) => call.invoke("greatest", inner.arguments.clone()),
        ("Math", "min", 2) => call.invoke("least", inner.arguments.clone()),
        ("Math", "abs", 1) => call.invoke("abs", [first()]),
        ("Math", "round", 1) => rows!(inner, |value: f64| -> i64 { Some((value + 0.5).floor() as i64) }),
        ("Math", "floor" | "ceil", 1) => call.cast(of_doubles(method)?, &Type::Double),
        ("Math", "exp" | "sqrt" | "cbrt" | "sin" | "cos" | "tan" | "atan" | "log" | "log10" | "signum" | "rint", 1)
        | ("Math", "pow" | "hypot" | "atan2", 2) => of_doubles(method),
        _ => plan_err!("{class}.{method} with {count} arguments needs a JVM, which is not supported yet"),
    }?;
    if result.ty == Type::Boolean { call.invoke("lower", [result]) } else { call.cast(result, &Type::String) }
}

fn escape_json(call: Call) -> Result<Typed> {
    rows!(call, |text: Str| -> Str(out) {
        for letter in text.chars() {
            match "\"\\/\n\r\t\x08\x0c".chars().zip("\"\\/nrtbf".chars()).find(|(special, _)| *special == letter) {
                Some((_, escaped)) => out.extend(['\\', escaped]),
                None if matches!(letter, '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2000}'..='\u{20ff}') => {
                    out.push_str(&format!("\\u{:04X}", letter as u32))
                }
                None => out.push(letter),
            }
        }
        Some(())
    })
}

pub fn own_method(call: Call) -> Result<Typed> {
    let (context, method, value) = (call.context, call.constant_text(1)?, call.get(0));
    let rest = &call.arguments[2..];
    let with = |name: &str| call.invoke(name, [std::slice::from_ref(&value), rest].concat());
    match (method, rest) {
        ("toString", []) => call.cast(value, &Type::String),
        (_, [])
            if value.ty.is_numeric()
                && let Some(name) = method.strip_suffix("Value")
                && let Ok(ty) = Type::primitive(name, &[]) =>
        {
            call.cast(value, &ty)
        }
        ("equals", [other]) => operators::compare(context, value, Comparison::Equal, other.clone()),
        _ if !value.ty.is_text() => {
            plan_err!("the method {method} of {} needs a JVM, which is not supported yet", value.ty)
        }
        ("concat" | "contains" | "startsWith" | "endsWith", [_]) | ("replace", [_, _]) | ("length" | "trim", []) => {
            with(&method.to_ascii_lowercase())
        }
        ("toUpperCase", []) => with("upper"),
        ("toLowerCase", []) => with("lower"),
        ("hashCode", []) => rows!(call, |text: Str| -> i32 {
            Some(text.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())))
        }),
        ("replaceAll", [_, _]) => with("regexp_replace"),
        ("isEmpty", []) => operators::compare(context, value, Comparison::Equal, "".into()),
        ("indexOf", [_]) => arithmetic(context, with("instr")?, Arithmetic::Subtract, 1.into()),
        ("substring", [start, end @ ..]) if end.len() <= 1 => {
            let head = call.invoke("left", [value, end.first().cloned().unwrap_or(i32::MAX.into())])?;
            call.invoke("substr", [head, arithmetic(context, start.clone(), Arithmetic::Add, 1.into())?])
        }
        _ => plan_err!("the method {method} of string needs a JVM, which is not supported yet"),
    }
}
