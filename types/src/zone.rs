use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;

use crate::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};

const START_OF_1900: i64 = -25_567 * MICROS_PER_DAY;
const START_OF_2020: i64 = 18_262 * MICROS_PER_DAY;

/// A time zone, by any name that Java knows it by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Zone {
    /// Seconds east of Greenwich.
    Fixed(i32),
    Named(Tz),
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// Seconds that the zone's clocks are ahead of UTC at an instant.
    #[inline]
    pub fn offset(self, instant: i64) -> i32 {
        match self {
            Self::Fixed(seconds) => seconds,
            Self::Named(zone) => zone.offset_from_utc_datetime(&naive(instant)).fix().local_minus_utc(),
        }
    }

    /// What the zone's clocks show at an instant.
    #[inline]
    pub fn to_local(self, instant: i64) -> i64 {
        instant.saturating_add(i64::from(self.offset(instant)) * MICROS_PER_SECOND)
    }

    /// As `to_local`, by `java.util.TimeZone`, for which today's standard time held before 1900.
    pub fn to_legacy_local(self, instant: i64) -> i64 {
        if instant >= START_OF_1900 {
            return self.to_local(instant);
        }
        let standard = self.offset(START_OF_2020).min(self.offset(START_OF_2020 + 182 * MICROS_PER_DAY));
        Self::Fixed(standard).to_local(instant)
    }

    /// When the zone's clocks show `local`. As in Java, a skipped or repeated time takes the earlier offset.
    #[inline]
    pub fn to_instant(self, local: i64) -> i64 {
        let offset = match self {
            Self::Fixed(seconds) => seconds,
            Self::Named(zone) => match zone.offset_from_local_datetime(&naive(local)).earliest() {
                Some(offset) => offset.fix().local_minus_utc(),
                None => self.offset(local.saturating_sub(MICROS_PER_DAY)),
            },
        };
        local.saturating_sub(i64::from(offset) * MICROS_PER_SECOND)
    }

    /// The short name at an instant, such as `PDT`.
    pub fn abbreviation(self, instant: i64) -> String {
        match self {
            Self::Fixed(_) => self.to_string(),
            Self::Named(zone) => zone.offset_from_utc_datetime(&naive(instant)).to_string(),
        }
    }
}

/// The zone database's summer times end with 2099, so a later time is moved to a year with the same weekdays.
fn naive(micros: i64) -> NaiveDateTime {
    let time = DateTime::from_timestamp_micros(micros).unwrap_or_default().naive_utc();
    let alike = |year| time.with_year(year).filter(|moved| moved.weekday() == time.weekday());
    if time.year() < 2100 { time } else { (2072..2100).find_map(alike).unwrap_or(time) }
}

fn fixed_offset(name: &str) -> Option<i32> {
    let text = ["GMT", "UTC", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let (sign, digits) = match text.split_at_checked(1) {
        None if !name.is_empty() => return Some(0),
        Some(("Z", "")) => return Some(0),
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => return None,
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    (hours <= 18 && minutes < 60).then(|| sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        // Java's three-letter names.
        let region = match name {
            "AET" => "Australia/Sydney",
            "AST" => "America/Anchorage",
            "BET" => "America/Sao_Paulo",
            "BST" => "Asia/Dhaka",
            "CST" => "America/Chicago",
            "CTT" => "Asia/Shanghai",
            "ECT" => "Europe/Paris",
            "IST" => "Asia/Kolkata",
            "JST" => "Asia/Tokyo",
            "NST" => "Pacific/Auckland",
            "PST" => "America/Los_Angeles",
            "Etc/UTC" => "UTC",
            other => other,
        };
        fixed_offset(region)
            .map(Self::Fixed)
            .or_else(|| region.parse().ok().map(Self::Named))
            .ok_or_else(|| format!("`{name}` is not a time zone; use a name like Europe/Paris, or +08:00"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Named(zone) => f.write_str(zone.name()),
            Self::Fixed(0) => f.write_str("UTC"),
            Self::Fixed(seconds) => {
                let sign = if seconds < 0 { '-' } else { '+' };
                write!(f, "{sign}{:02}:{:02}", seconds.abs() / 3600, seconds.abs() / 60 % 60)
            }
        }
    }
}
