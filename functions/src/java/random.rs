//! The seeded generators behind `rand(seed)`, which scripts rely on to repeat a sample.

use hiveql_types::Dialect;

use crate::scalar::hash::murmur3;

/// `java.util.Random` for Hive, `XORShiftRandom` for Spark.
pub struct Random {
    state: u64,
    dialect: Dialect,
    spare_gaussian: Option<f64>,
}

const MULTIPLIER: u64 = 0x5_DEEC_E66D;
const MASK: u64 = (1 << 48) - 1;

impl Random {
    pub fn new(seed: i64, dialect: Dialect) -> Self {
        let state = match dialect {
            Dialect::Hive => (seed as u64 ^ MULTIPLIER) & MASK,
            Dialect::Spark => {
                let low = murmur3::standard(&seed.to_be_bytes(), 0x3c07_4a61);
                u64::from(murmur3::standard(&seed.to_be_bytes(), low)) << 32 | u64::from(low)
            }
        };
        Self { state, dialect, spare_gaussian: None }
    }

    fn bits(&mut self, count: u32) -> u64 {
        if self.dialect == Dialect::Hive {
            self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(11) & MASK;
            return self.state >> (48 - count);
        }
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    pub fn uniform(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// Marsaglia's polar method, which yields two values at a time.
    pub fn gaussian(&mut self) -> f64 {
        if let Some(spare) = self.spare_gaussian.take() {
            return spare;
        }
        loop {
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * square.ln() / square).sqrt();
                self.spare_gaussian = Some(y * factor);
                return x * factor;
            }
        }
    }
}
