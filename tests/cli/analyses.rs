//! The analyses of `inspect`.
