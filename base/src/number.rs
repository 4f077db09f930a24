//! Numbers in text, with errors that say what is wrong with them.

use crate::{Error, Result};

/// The value of 1 to 19 decimal digits, and nothing else.
#[inline]
pub fn digits(text: &str) -> Option<u64> {
    if text.is_empty() || text.len() > 19 {
        return None;
    }
    text.bytes().try_fold(0u64, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')))
}

/// A finite number that is not negative.
pub fn real(text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(value) if value < 0.0 => {
            Err(Error::new(format!("`{text}` is negative"), "give a value of zero or more"))
        }
        Ok(value) if value.is_finite() => Ok(value.abs()),
        _ => Err(Error::new(
            format!("`{}` is not a number", crate::excerpt(text)),
            "write digits, with a point for decimals and no thousands separator",
        )),
    }
}

/// A whole number that is not negative. `1e7` and `12.0` are whole numbers too.
#[inline]
pub fn whole(text: &str) -> Result<u64> {
    digits(text).map_or_else(|| whole_from_real(text), Ok)
}

#[cold]
fn whole_from_real(text: &str) -> Result<u64> {
    let value = real(text)?;
    if text.ends_with(".000") && text.len() <= 7 && value != 0.0 {
        return Err(Error::new(
            format!("`{text}` may mean {value} or {value}000"),
            "write whole numbers with no decimals and no thousands separator",
        ));
    }
    if value.fract() != 0.0 {
        return Err(Error::new(format!("`{text}` is not a whole number"), "write it with no separator"));
    }
    Ok(value as u64)
}

/// `value` to so many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
