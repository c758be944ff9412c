use datafusion::common::exec_datafusion_err;
use hiveql_types::Type;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::xpath::{self, XPath};
use crate::java::Compiled;
use crate::rows::{Str, Strings};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

/// What Java's `URLEncoder` escapes, but for the space.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'*').remove(b'_').remove(b' ');

pub const FUNCTIONS: &[Function] = &[
    function(
        "parse_url(url, part[, key])",
        "The HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO, or one key of the QUERY.",
        |call| {
            let is_hive = call.is_hive();
            if call.arguments.len() == 2 {
                return rows!(call, |url: Str, part: Str| -> Piece { url_part(url, part, is_hive) });
            }
            rows!(call, |url: Str, part: Str, key: Str| -> Piece {
                url_part(url, part, is_hive)
                    .filter(|_| part == "QUERY")?
                    .split('&')
                    .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
            })
        },
    ),
    function("url_encode(text)", "The text as a form's field.", |call| {
        rows!(call, |text: Str| -> Str { Some(utf8_percent_encode(text, ESCAPED).to_string().replace(' ', "+")) })
    }),
    function("url_decode(text)", "The text that a form's field stands for.", |call| {
        rows!(call, try |text: Str| -> Str {
            let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
            let decoded = text.split('%').skip(1).all(is_escape).then(|| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned());
            decoded.map(Some).ok_or_else(|| exec_datafusion_err!("`{text}` has a % that two hex digits do not follow"))
        })
    }),
    function("xpath(xml, path)", "The text and attribute nodes that an XPath selects.", |call| {
        let path = Compiled::new(&call, 1, XPath::new)?;
        let keeps_elements = !call.is_hive();
        rows!(call, try |xml: Str, source: Str| -> Strings {
            let values = path.with(source, |path| path.evaluate(xml, xpath::node_values))??;
            Ok(values.or((!keeps_elements).then(Vec::new)).map(|values| values.into_iter().filter(move |value| keeps_elements || value.is_some())))
        })
    }),
    function("xpath_string(xml, path)", "An XPath's value as text.", |call| {
        let path = Compiled::new(&call, 1, XPath::new)?;
        rows!(call, try |xml: Str, source: Str| -> Str { path.with(source, |path| path.evaluate(xml, |value| value.text()))? })
    }),
    function("xpath_boolean(xml, path)", "An XPath's value as a boolean.", |call| {
        let path = Compiled::new(&call, 1, XPath::new)?;
        rows!(call, try |xml: Str, source: Str| -> bool { path.with(source, |path| path.evaluate(xml, |value| value.truth()))? })
    }),
    function("xpath_double|xpath_number(xml, path)", "An XPath's value as a double.", |call| {
        xpath_number(call, Type::Double)
    }),
    function("xpath_float(xml, path)", "An XPath's value as a float.", |call| xpath_number(call, Type::Float)),
    function("xpath_long(xml, path)", "An XPath's value as a bigint.", |call| xpath_number(call, Type::BigInt)),
    function("xpath_int(xml, path)", "An XPath's value as an int.", |call| xpath_number(call, Type::Int)),
    function("xpath_short(xml, path)", "An XPath's value as a smallint.", |call| xpath_number(call, Type::SmallInt)),
];

fn xpath_number(call: Call, ty: Type) -> Result<Typed> {
    let path = Compiled::new(&call, 1, XPath::new)?;
    call.cast(rows!(call, try |xml: Str, source: Str| -> f64 { path.with(source, |path| path.evaluate(xml, |value| value.number()))? })?, &ty)
}

/// Hive parses with `java.net.URL`, which needs a protocol that it knows. Spark's `java.net.URI` needs none,
/// but refuses characters that should have been escaped. Neither changes the text, as the `url` crate would.
fn url_part<'a>(url: &'a str, part: &str, is_hive: bool) -> Option<&'a str> {
    let split =
        |text: &'a str, mark: char| text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)));
    let (rest, fragment) = split(url, '#');
    let scheme = rest
        .split_once(':')
        .map(|(scheme, _)| scheme)
        .filter(|scheme| !scheme.is_empty() && !scheme.contains(['/', '?']));
    let is_valid = match is_hive {
        true => ["http", "https", "ftp", "file", "mailto", "jar"]
            .into_iter()
            .any(|known| scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(known))),
        false => !url.contains([' ', '"', '<', '>', '\\', '^', '`', '{', '|', '}']),
    };
    let rest = is_valid.then(|| &rest[scheme.map_or(0, |scheme| scheme.len() + 1)..])?;
    let (authority, file) =
        match rest.strip_prefix("//").map(|rest| rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))) {
            Some((authority, file)) => (Some(authority).filter(|authority| is_hive || !authority.is_empty()), file),
            None => (None, rest),
        };
    match part {
        "PROTOCOL" => scheme,
        "AUTHORITY" => authority,
        "USERINFO" => authority?.rsplit_once('@').map(|(user, _)| user),
        "HOST" => authority
            .or(is_hive.then_some(""))?
            .rsplit('@')
            .next()
            .map(|host| host.find(']').map_or(split(host, ':').0, |end| &host[..=end])),
        "FILE" => Some(file),
        "PATH" => Some(split(file, '?').0),
        "QUERY" => split(file, '?').1,
        "REF" => fragment,
        _ => None,
    }
}
