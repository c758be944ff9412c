//! The proleptic Gregorian calendar, on days and microseconds since 1970.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// 1582-10-15, the first day on which the hybrid Julian calendar agrees with ours.
pub const GREGORIAN_START: i32 = -141_427;

const DAYS_PER_400_YEARS: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Years that start in March have their leap day last.
const EPOCH_FROM_MARCH: i64 = 719_468;

/// A day of the calendar, with month and day counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Civil {
    #[inline]
    pub fn from_days(days: i32) -> Self {
        let shifted = i64::from(days) + EPOCH_FROM_MARCH;
        let day_of_era = shifted.rem_euclid(DAYS_PER_400_YEARS) as u32;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        Self::from_march(shifted.div_euclid(DAYS_PER_400_YEARS) as i32 * 400 + year_of_era as i32, day_of_year)
    }

    #[inline]
    fn from_march(year: i32, day_of_year: u32) -> Self {
        let month = (5 * day_of_year + 2) / 153;
        let day = (day_of_year - (153 * month + 2) / 5 + 1) as i32;
        Self { year: year + i32::from(month >= 10), month: (month as i32 + 2) % 12 + 1, day }
    }

    /// Days since 1970. A month or day past its range runs on into the next, as in Java's lenient calendar.
    #[inline]
    pub fn days(self) -> i32 {
        let months = i64::from(self.year) * 12 + i64::from(self.month) - 3;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        (year * 365 + leap_days + (153 * month + 2) / 5 + i64::from(self.day) - 1 - EPOCH_FROM_MARCH) as i32
    }

    pub fn is_valid(self) -> bool {
        (1..=12).contains(&self.month) && self.day >= 1 && (self.day <= 28 || self.day <= self.month_length())
    }

    pub fn month_length(self) -> i32 {
        Self { month: self.month + 1, ..self }.days() - self.days()
    }

    /// The same day of a later month, or that month's last day.
    pub fn add_months(self, months: i32) -> Self {
        let months = i64::from(self.year) * 12 + i64::from(self.month) - 1 + i64::from(months);
        let first = Self { year: months.div_euclid(12) as i32, month: months.rem_euclid(12) as i32 + 1, day: 1 };
        Self { day: self.day.min(first.month_length()), ..first }
    }
}

/// The day of a timestamp, and the microseconds since its midnight.
#[inline]
pub fn split(micros: i64) -> (i32, i64) {
    (micros.div_euclid(MICROS_PER_DAY) as i32, micros.rem_euclid(MICROS_PER_DAY))
}

#[inline]
pub fn midnight(days: i32) -> i64 {
    i64::from(days).saturating_mul(MICROS_PER_DAY)
}

/// 0 for Monday, up to 6 for Sunday.
pub fn weekday(days: i32) -> i32 {
    (i64::from(days) + 3).rem_euclid(7) as i32
}

/// The day that has the same year, month and day in our calendar as `days` has in Java's old hybrid one.
pub fn from_hybrid(days: i32) -> i32 {
    if days >= GREGORIAN_START {
        return days;
    }
    // The Julian 0000-03-01 came two days before the Gregorian one.
    let shifted = i64::from(days) + EPOCH_FROM_MARCH + 2;
    let day_of_cycle = shifted.rem_euclid(1461) as u32;
    let year_of_cycle = (day_of_cycle / 365).min(3);
    let year = shifted.div_euclid(1461) as i32 * 4 + year_of_cycle as i32;
    Civil::from_march(year, day_of_cycle - 365 * year_of_cycle).days()
}

/// [`from_hybrid`] for a timestamp.
pub fn micros_from_hybrid(micros: i64) -> i64 {
    let (days, time) = split(micros);
    midnight(from_hybrid(days)).saturating_add(time)
}
