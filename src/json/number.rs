//! JSON numbers by value, without floating point: `5`, `5.0` and `0.5e1` are one integer.

/// A number as sign, significant digits and a power of ten.
pub(crate) struct Decimal<'a> {
    pub negative: bool,
    /// From the first to the last digit that is not zero. It may hold the decimal point.
    significant: &'a [u8],
    pub exponent: i64,
}

impl<'a> Decimal<'a> {
    /// Takes apart a number that the reader has accepted.
    pub fn new(number: &'a str) -> Decimal<'a> {
        let number = number.as_bytes();
        let mut parts = number.split(|byte| matches!(byte, b'e' | b'E'));
        let (mantissa, power) =
            (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let counts = |byte: &u8| matches!(byte, b'1'..=b'9');
        let (Some(first), Some(last)) =
            (mantissa.iter().position(counts), mantissa.iter().rposition(counts))
        else {
            return Decimal { negative: false, significant: &[], exponent: 0 };
        };
        let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
        let shift = point as i64 - last as i64 - i64::from(last < point);
        // The cap is far beyond any real number, and keeps the sums from overflowing.
        let size = (power.iter().filter(|byte| byte.is_ascii_digit()))
            .fold(0, |size: i64, digit| (size * 10 + i64::from(digit - b'0')).min(1 << 40));
        Decimal {
            negative: number.first() == Some(&b'-'),
            significant: mantissa.get(first..=last).unwrap_or_default(),
            exponent: shift + if power.first() == Some(&b'-') { -size } else { size },
        }
    }

    pub fn digits(&self) -> impl Iterator<Item = u8> {
        self.significant.iter().copied().filter(|&byte| byte != b'.')
    }

    /// The value, if it is whole and its size fits 64 bits.
    pub fn integer(&self) -> Option<i128> {
        let digits = self.digits().try_fold(0, |size: u64, digit| {
            size.checked_mul(10)?.checked_add(u64::from(digit - b'0'))
        })?;
        let size = digits.checked_mul(10u64.checked_pow(self.exponent.try_into().ok()?)?)?;
        Some(if self.negative { -i128::from(size) } else { i128::from(size) })
    }
}
