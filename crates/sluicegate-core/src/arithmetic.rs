//! Exact products and quotients.

/// A quotient saturates here, far above any real one, where adding a time to it can't overflow.
const FAR: u64 = 1 << 62;

pub(crate) trait Divisor: Copy {
    fn value(self) -> u64;

    fn quotient_of(self, dividend: u64) -> u64;
}

impl Divisor for u64 {
    #[inline(always)]
    fn value(self) -> u64 {
        self
    }

    #[inline(always)]
    fn quotient_of(self, dividend: u64) -> u64 {
        dividend / self
    }
}

/// One of a rule's numbers with its reciprocal, because some processors take 90 cycles to divide.
///
/// This is Granlund and Montgomery's method. Dividends are below [`FAR`], which spares the branches and
/// the correction that a library for any dividend needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reciprocal {
    value: u64,
    multiplier: u64,
    shift: u32,
}

impl Reciprocal {
    /// A rule whose count is 0 never divides by it.
    pub(crate) fn of(value: u64) -> Self {
        let divisor = u128::from(value.max(1));
        let shift = divisor.next_power_of_two().ilog2();
        Self { value, multiplier: ((u128::from(FAR) << shift) / divisor) as u64 + 1, shift }
    }
}

impl Divisor for &Reciprocal {
    #[inline(always)]
    fn value(self) -> u64 {
        self.value
    }

    #[inline(always)]
    fn quotient_of(self, dividend: u64) -> u64 {
        (product(dividend << (64 - FAR.ilog2()), self.multiplier) >> 64) as u64 >> self.shift
    }
}

#[inline(always)]
pub(crate) fn product(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

/// Quotient and remainder. Most dividends fit 64 bits.
#[inline(always)]
pub(crate) fn divide(dividend: u128, divisor: impl Divisor) -> (u64, u64) {
    if dividend >= FAR.into() {
        return divide_wide(dividend, divisor.value().into());
    }
    let quotient = divisor.quotient_of(dividend as u64);
    (quotient, dividend as u64 - quotient * divisor.value())
}

#[inline(always)]
pub(crate) fn divide_up(dividend: u128, divisor: impl Divisor) -> u64 {
    divide(dividend + u128::from(divisor.value().saturating_sub(1)), divisor).0
}

#[cold]
fn divide_wide(dividend: u128, divisor: u128) -> (u64, u64) {
    ((dividend / divisor).min(FAR.into()) as u64, (dividend % divisor) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reciprocal_divides_exactly_at_each_multiple() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let divisor = (random.u64(..) >> random.u32(18..64)).max(1);
            let multiple = product(random.u64(..) >> random.u32(2..64), divisor);
            for dividend in [multiple.saturating_sub(1), multiple, multiple + 1] {
                let exact = (dividend / u128::from(divisor), dividend % u128::from(divisor));
                assert_eq!(divide(dividend, &Reciprocal::of(divisor)), (exact.0 as u64, exact.1 as u64));
            }
        }
    }
}
