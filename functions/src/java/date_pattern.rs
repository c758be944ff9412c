//! Patterns such as `yyyy-MM-dd`: `SimpleDateFormat`'s for Hive, `DateTimeFormatter`'s for Spark.

use datafusion::common::plan_err;
use hiveql_types::calendar::{self, Civil, MICROS_PER_SECOND, weekday};
use hiveql_types::print::padded;
use hiveql_types::{Dialect, Zone};

use crate::Result;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

enum Token {
    Byte(u8),
    /// A pattern letter, and how often it is repeated.
    Field(u8, usize),
    /// Starts a part that parsing may skip, and says how many tokens it has.
    Optional(usize),
}

pub struct DatePattern {
    tokens: Vec<Token>,
    dialect: Dialect,
}

/// What parsing has found so far.
#[derive(Clone, Copy)]
struct Parsed {
    date: Civil,
    day_of_year: Option<i32>,
    hour: i64,
    is_afternoon: bool,
    is_twelve_hour: bool,
    minute: i64,
    second: i64,
    micros: i64,
    zone: Option<Zone>,
}

impl DatePattern {
    pub fn new(pattern: &str, dialect: Dialect) -> Result<Self> {
        let letters: &[u8] =
            if dialect == Dialect::Hive { b"GyYMLwWDdFEuaHkKhmsSzZX" } else { b"GyMLDdQqFEaHkKhmsSVzZXxO" };
        let (mut tokens, mut rest, mut is_quoted, mut open) = (Vec::new(), pattern.as_bytes(), false, Vec::new());
        while let Some(&byte) = rest.first() {
            let mut length = 1;
            match byte {
                b'\'' if rest.get(1) == Some(&b'\'') => {
                    tokens.push(Token::Byte(byte));
                    length = 2;
                }
                b'\'' => is_quoted = !is_quoted,
                _ if is_quoted => tokens.push(Token::Byte(byte)),
                b'[' if dialect == Dialect::Spark => {
                    open.push(tokens.len());
                    tokens.push(Token::Optional(0));
                }
                b']' if let Some(start) = open.pop() => tokens[start] = Token::Optional(tokens.len() - start - 1),
                _ if letters.contains(&byte) => {
                    length = rest.iter().take_while(|next| **next == byte).count();
                    tokens.push(Token::Field(byte, length));
                }
                _ if byte.is_ascii_alphabetic() => {
                    return plan_err!("the date pattern `{pattern}` cannot have the letter {}", byte as char);
                }
                _ => tokens.push(Token::Byte(byte)),
            }
            rest = &rest[length..];
        }
        if is_quoted {
            plan_err!("the date pattern `{pattern}` has an unclosed quote")
        } else {
            Ok(Self { tokens, dialect })
        }
    }

    /// Writes a reading of a clock in `zone`.
    pub fn format(&self, clock: i64, zone: Zone, out: &mut Vec<u8>) {
        let (days, time) = calendar::split(clock);
        let (date, seconds) = (Civil::from_days(days), (time / MICROS_PER_SECOND) as i32);
        let is_hive = self.dialect == Dialect::Hive;
        let hour = seconds / 3600;
        // Weeks start on Sunday, and the first is the one with the first of January.
        let saturday = || days + 6 - (weekday(days) + 1) % 7;
        let day_of_year = |days: i32| days - Civil { month: 1, day: 1, ..Civil::from_days(days) }.days() + 1;
        for token in &self.tokens {
            let (letter, width) = match *token {
                Token::Byte(byte) => {
                    out.push(byte);
                    continue;
                }
                Token::Optional(_) => continue,
                Token::Field(letter, width) => (letter, width),
            };
            let number = match letter {
                b'y' | b'Y' => {
                    let year = if letter == b'Y' { Civil::from_days(saturday()).year } else { date.year };
                    if width == 2 { year.rem_euclid(100) } else { year }
                }
                b'M' | b'L' if width <= 2 => date.month,
                b'd' => date.day,
                b'H' => hour,
                b'm' => seconds / 60 % 60,
                b's' => seconds % 60,
                b'k' => (hour + 23) % 24 + 1,
                b'K' => hour % 12,
                b'h' => (hour + 11) % 12 + 1,
                b'D' => day_of_year(days),
                b'w' => (day_of_year(saturday()) + 6) / 7,
                b'W' => (saturday() - days + date.day + 6) / 7,
                b'F' if is_hive => (date.day + 6) / 7,
                b'F' => (date.day - 1) % 7 + 1,
                b'u' => weekday(days) + 1,
                b'Q' | b'q' if width <= 2 => (date.month + 2) / 3,
                b'S' if is_hive => (time % MICROS_PER_SECOND / 1000) as i32,
                _ => {
                    out.extend_from_slice(text_field(letter, width, clock, zone).as_bytes());
                    continue;
                }
            };
            padded(number.into(), width, out);
        }
    }

    /// The clock's reading, and the zone if the text has one. Hive lets values run over and ignores what follows.
    pub fn parse(&self, text: &str) -> Option<(i64, Option<Zone>)> {
        let date = Civil { year: 1970, month: 1, day: 1 };
        let mut parsed = Parsed {
            date,
            day_of_year: None,
            hour: 0,
            is_afternoon: false,
            is_twelve_hour: false,
            minute: 0,
            second: 0,
            micros: 0,
            zone: None,
        };
        let rest = self.read(&self.tokens, text.as_bytes(), &mut parsed)?;
        let Parsed { date, day_of_year, hour, is_afternoon, is_twelve_hour, minute, second, micros, zone } = parsed;
        let is_exact = || rest.is_empty() && date.is_valid() && hour < 24 && minute < 60 && second < 60;
        (self.dialect == Dialect::Hive || is_exact()).then_some(())?;
        let days = day_of_year.map_or(date, |day| Civil { month: 1, day, ..date }).days();
        let hour = hour + if is_afternoon && is_twelve_hour { 12 } else { 0 };
        Some((
            calendar::midnight(days)
                .checked_add(((hour * 60 + minute) * 60 + second).checked_mul(MICROS_PER_SECOND)? + micros)?,
            zone,
        ))
    }

    fn read<'a>(&self, mut tokens: &[Token], mut text: &'a [u8], parsed: &mut Parsed) -> Option<&'a [u8]> {
        while let Some(token) = tokens.split_off_first() {
            text = match *token {
                Token::Byte(byte) => text.strip_prefix(&[byte])?,
                Token::Optional(length) => {
                    let mut attempt = *parsed;
                    self.read(tokens.split_off(..length)?, text, &mut attempt)
                        .inspect(|_| *parsed = attempt)
                        .unwrap_or(text)
                }
                Token::Field(letter, width) if is_numeric(letter, width) => {
                    let touches_number =
                        matches!(tokens.first(), Some(Token::Field(letter, width)) if is_numeric(*letter, *width));
                    self.read_number(letter, width, touches_number, text, parsed)?
                }
                Token::Field(letter, _) => read_name(letter, text, parsed)?,
            };
        }
        Some(text)
    }

    #[inline]
    fn read_number<'a>(
        &self,
        letter: u8,
        width: usize,
        touches_number: bool,
        mut text: &'a [u8],
        parsed: &mut Parsed,
    ) -> Option<&'a [u8]> {
        let is_hive = self.dialect == Dialect::Hive;
        let (fewest, most) = match letter {
            _ if is_hive => (1, if touches_number { width } else { 9 }),
            b'S' => (1, width),
            b'y' | b'D' if width == 1 || (width == 2 && letter == b'D') => (width, 4),
            _ => (width, width.max(2)),
        };
        while is_hive && let [b' ' | b'\t', rest @ ..] = text {
            text = rest;
        }
        let is_negative = is_hive && text.first() == Some(&b'-');
        let (text, most) = if is_negative { (&text[1..], most - 1) } else { (text, most) };
        let (mut value, mut count) = (0i32, 0);
        while count < most.min(9)
            && let Some(digit @ b'0'..=b'9') = text.get(count)
        {
            value = value * 10 + i32::from(digit - b'0');
            count += 1;
        }
        (count >= fewest).then_some(())?;
        let value = if is_negative { -value } else { value };
        match letter {
            // Java's older parser reads two digits as a year up to twenty years ahead.
            b'y' | b'Y' if width <= 2 && count == 2 && (is_hive || width == 2) => {
                let latest = if is_hive { chrono::Datelike::year(&chrono::Utc::now()) + 20 } else { 2099 };
                parsed.date.year = latest - (latest - value).rem_euclid(100);
            }
            b'y' | b'Y' => parsed.date.year = value,
            b'M' | b'L' => parsed.date.month = value,
            b'd' => parsed.date.day = value,
            b'D' => parsed.day_of_year = Some(value),
            b'H' => parsed.hour = value.into(),
            b'k' => parsed.hour = if value == 24 { 0 } else { value.into() },
            b'h' | b'K' => {
                (parsed.hour, parsed.is_twelve_hour) =
                    (if value == 12 && letter == b'h' { 0 } else { value.into() }, true)
            }
            b'm' => parsed.minute = value.into(),
            b's' => parsed.second = value.into(),
            b'S' if is_hive => parsed.micros = i64::from(value) * 1000,
            b'S' => parsed.micros = i64::from(value) * 10i64.pow(9 - count as u32) / 1000,
            b'u' => {}
            // Weeks and quarters do not fix a day in any way that we implement.
            _ => return None,
        }
        Some(&text[count..])
    }
}

fn is_numeric(letter: u8, width: usize) -> bool {
    !b"GEazZXxOV".contains(&letter) && (width <= 2 || !b"MLQq".contains(&letter))
}

fn text_field(letter: u8, width: usize, clock: i64, zone: Zone) -> String {
    let (days, time) = calendar::split(clock);
    let month = Civil::from_days(days).month as usize;
    let name = |full: &str| if width >= 4 { full } else { &full[..3] }.to_owned();
    let offset = zone.offset(zone.to_instant(clock));
    let (sign, hours, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 3600, offset.abs() / 60 % 60);
    match (letter, width) {
        (b'G', _) => if Civil::from_days(days).year > 0 { "AD" } else { "BC" }.to_owned(),
        (b'M' | b'L', _) => name(MONTHS[month - 1]),
        (b'E', _) => name(WEEKDAYS[weekday(days) as usize]),
        (b'a', _) => if time < calendar::MICROS_PER_DAY / 2 { "AM" } else { "PM" }.to_owned(),
        (b'S', _) => format!("{:0<width$.width$}", format!("{:06}", time % MICROS_PER_SECOND)),
        (b'Q' | b'q', 3) => format!("Q{}", month.div_ceil(3)),
        (b'Q' | b'q', _) => format!("{} quarter", ["1st", "2nd", "3rd", "4th"][(month - 1) / 3]),
        (b'z', _) => zone.abbreviation(zone.to_instant(clock)),
        (b'V', _) => zone.to_string(),
        (b'O', _) if offset == 0 => "GMT".to_owned(),
        (b'O', _) => format!("GMT{sign}{hours}"),
        (b'X', _) | (b'Z', 5) if offset == 0 => "Z".to_owned(),
        (b'X' | b'x', 1) if minutes == 0 => format!("{sign}{hours:02}"),
        (b'X' | b'x', 3 | 5) | (b'Z', 5) => format!("{sign}{hours:02}:{minutes:02}"),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}

fn read_name<'a>(letter: u8, text: &'a [u8], parsed: &mut Parsed) -> Option<&'a [u8]> {
    let among = |names: &[&str]| {
        let spellings =
            names.iter().enumerate().flat_map(|(index, name)| [(index, *name), (index, &name[..name.len().min(3)])]);
        let mut found = spellings.filter(|(_, name)| {
            text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
        });
        found.next().map(|(index, name)| (index, &text[name.len()..]))
    };
    match letter {
        b'M' | b'L' => among(&MONTHS).inspect(|(index, _)| parsed.date.month = *index as i32 + 1).map(|found| found.1),
        b'a' => among(&["AM", "PM"]).inspect(|(index, _)| parsed.is_afternoon = *index == 1).map(|found| found.1),
        b'E' => among(&WEEKDAYS).map(|found| found.1),
        b'G' => among(&["AD"]).map(|found| found.1),
        _ => {
            let (name, rest) = text.split_at(
                text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-:/_".contains(byte)).count(),
            );
            let name = match str::from_utf8(name).ok()? {
                "PST" | "MST" | "CST" | "EST" | "PDT" | "MDT" | "CDT" | "EDT" => {
                    let standard = 5 + b"ECMP".iter().position(|initial| *initial == name[0])?;
                    &format!("-{}", standard - usize::from(name[1] == b'D'))
                }
                other => other,
            };
            parsed.zone = Some(name.parse().ok()?);
            Some(rest)
        }
    }
}
