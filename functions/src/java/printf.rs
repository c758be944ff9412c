//! `String.format`, and the rounding and grouping of digits that `DecimalFormat` shares with it.

use datafusion::common::exec_datafusion_err;
use itertools::Itertools;

use crate::Result;

/// The widest field and the most decimals that a format may ask for.
pub const WIDEST: usize = 1 << 20;

pub struct Value {
    /// As `toString` gives it. `None` is null.
    pub text: Option<String>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With its width in bits.
    Integer(u32),
    Fraction,
    Boolean,
    Other,
}

/// A number's digits before and after the point.
pub struct Digits {
    pub is_negative: bool,
    pub whole: String,
    pub fraction: String,
}

impl Digits {
    /// Reads `-12.5` or `1.0E7`, times ten to the power of `shift`.
    pub fn new(text: &str, shift: i32) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['E', 'e']).unwrap_or((text, "0"));
        let (whole, fraction) =
            mantissa.trim_start_matches('-').split_once('.').unwrap_or((mantissa.trim_start_matches('-'), ""));
        let point = whole.len() as i32 + exponent.parse::<i32>().ok()? + shift;
        let digits = format!("{}{whole}{fraction}", "0".repeat((-point).max(0) as usize));
        let digits = format!("{digits:0<0$}", point.max(0) as usize);
        let (whole, fraction) =
            digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| digits.split_at(point.max(0) as usize))?;
        Some(Self {
            is_negative: text.starts_with('-'),
            whole: whole.trim_start_matches('0').to_owned(),
            fraction: fraction.to_owned(),
        })
    }

    /// With exactly that many decimals. A tie goes away from zero, or else to the even digit.
    pub fn rounded(self, places: usize, to_even: bool) -> Self {
        let mut digits = format!("0{}{:0<places$}", self.whole, self.fraction).into_bytes();
        let dropped = digits.split_off(1 + self.whole.len() + places);
        let is_tie = dropped.first() == Some(&b'5') && dropped[1..].iter().all(|digit| *digit == b'0');
        if dropped.first() >= Some(&b'5') && !(to_even && is_tie && digits.last().is_some_and(|digit| digit % 2 == 0)) {
            let carried = digits.iter().rposition(|digit| *digit != b'9').unwrap_or_default();
            digits[carried] += 1;
            digits[carried + 1..].fill(b'0');
        }
        let digits = String::from_utf8_lossy(&digits);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Self { whole: whole.trim_start_matches('0').to_owned(), fraction: fraction.to_owned(), ..self }
    }

    /// The digits without their sign, with at least `least_whole` before the point and commas between groups.
    pub fn unsigned(&self, least_whole: usize, group: Option<usize>) -> String {
        let whole = format!("{:0>least_whole$}", self.whole);
        let groups = whole.as_bytes().rchunks(group.unwrap_or(usize::MAX).max(1)).rev();
        let whole = groups.map(String::from_utf8_lossy).join(",");
        if self.fraction.is_empty() { whole } else { format!("{whole}.{}", self.fraction) }
    }
}

pub fn format(template: &str, values: &[Value]) -> Result<String> {
    let (mut out, mut rest, mut in_turn) = (String::new(), template, 0..);
    while let Some((before, specifier)) = rest.split_once('%') {
        let bad = || exec_datafusion_err!("the format `{template}` does not fit its arguments");
        let end = specifier.find(|letter: char| letter.is_ascii_alphabetic() || letter == '%').ok_or_else(bad)?;
        let (options, conversion) = (&specifier[..end], specifier.as_bytes()[end]);
        (out, rest) = (out + before, &specifier[end + 1..]);
        let (index, options) = match options.split_once('$') {
            _ if matches!(conversion, b'%' | b'n') => {
                out.push(if conversion == b'n' { '\n' } else { '%' });
                continue;
            }
            Some((index, options)) => (index.parse::<usize>().map_err(|_| bad())?.wrapping_sub(1), options),
            None => (in_turn.next().unwrap_or_default(), options),
        };
        out += &values.get(index).and_then(|value| convert(value, options, conversion)).ok_or_else(bad)?;
    }
    Ok(out + rest)
}

fn convert(value: &Value, options: &str, conversion: u8) -> Option<String> {
    let (flags, sizes) = options.split_at(options.find(|letter| !"-+ 0,(#".contains(letter)).unwrap_or(options.len()));
    let (width, precision) = sizes.split_once('.').unwrap_or((sizes, ""));
    let size = |text: &str| {
        if text.is_empty() { Some(None) } else { text.parse::<usize>().ok().filter(|size| *size <= WIDEST).map(Some) }
    };
    let (width, precision) = (size(width)?.unwrap_or(0), size(precision)?);
    let group = flags.contains(',').then_some(3);
    let signed = |is_negative: bool, digits: String| {
        let (open, close) = match is_negative {
            true if flags.contains('(') => ("(", ")"),
            true => ("-", ""),
            false => (["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default(), ""),
        };
        let zeros = if flags.contains('0') { width.saturating_sub(open.len() + digits.len() + close.len()) } else { 0 };
        format!("{open}{}{digits}{close}", "0".repeat(zeros))
    };
    let text = match (conversion.to_ascii_lowercase(), value.text.as_deref(), value.kind) {
        (b'b', text, kind) => text.is_some_and(|text| kind != Kind::Boolean || text == "true").to_string(),
        (b's', text, _) | (_, text @ None, _) => {
            text.unwrap_or("null").chars().take(precision.unwrap_or(usize::MAX)).collect()
        }
        (b'c', Some(text), Kind::Integer(_)) => char::from_u32(text.parse().ok()?)?.into(),
        (b'd', Some(text), Kind::Integer(_)) => {
            Digits::new(text, 0).map(|digits| signed(digits.is_negative, digits.unsigned(1, group)))?
        }
        (radix @ (b'x' | b'o'), Some(text), Kind::Integer(bits)) => {
            let unsigned = text.parse::<i64>().ok()? as u64 & u64::MAX >> (64 - bits);
            let prefix = if flags.contains('#') { if radix == b'x' { "0x" } else { "0" } } else { "" };
            signed(false, if radix == b'x' { format!("{prefix}{unsigned:x}") } else { format!("{prefix}{unsigned:o}") })
        }
        (b'f' | b'e' | b'g', Some(text @ ("NaN" | "Infinity" | "-Infinity")), Kind::Fraction) => text.to_owned(),
        (style @ (b'f' | b'e' | b'g'), Some(text), Kind::Fraction) => {
            let (number, precision) = (text.parse::<f64>().ok()?, precision.unwrap_or(6));
            let decimals = if style == b'g' { precision.max(1) - 1 } else { precision };
            let exponent: i32 = format!("{number:.0$e}", decimals.min(30)).split_once('e')?.1.parse().ok()?;
            let is_plain = style == b'f' || (style == b'g' && (-4..=decimals as i32).contains(&exponent));
            let digits = match is_plain {
                true => Digits::new(text, 0)?
                    .rounded(if style == b'g' { (decimals as i32 - exponent) as usize } else { decimals }, false)
                    .unsigned(1, group),
                false => format!(
                    "{}e{exponent:+03}",
                    Digits::new(text, -exponent)?.rounded(decimals, false).unsigned(1, None)
                ),
            };
            signed(text.starts_with('-'), digits)
        }
        _ => return None,
    };
    let text = if conversion.is_ascii_uppercase() { text.to_uppercase() } else { text };
    let padding = " ".repeat(width.saturating_sub(text.chars().count()));
    Some(if flags.contains('-') { text + &padding } else { padding + &text })
}
