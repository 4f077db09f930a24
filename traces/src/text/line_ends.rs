//! One kind of line end for every reader.

use std::io::{self, Read};

/// Text in which each CRLF and each lone CR has become LF.
pub(super) struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R> LineFeeds<R> {
    pub fn new(text: R) -> Self {
        Self { text, after_return: false }
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            if count == 0 || !(self.after_return || buffer[..count].contains(&b'\r')) {
                return Ok(count);
            }
            let mut kept = 0;
            for at in 0..count {
                let byte = buffer[at];
                if !(self.after_return && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.after_return = byte == b'\r';
            }
            // A count of zero would mean the end of the text.
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pieces_of_any_size_give_what_replacing_in_the_whole_gives(text in "[a\r\n]{0,20}", size in 1..6usize) {
            let (mut reader, mut piece, mut all) = (LineFeeds::new(text.as_bytes()), vec![0; size], Vec::new());
            while let count @ 1.. = reader.read(&mut piece)? {
                all.extend(&piece[..count]);
            }
            prop_assert_eq!(String::from_utf8(all)?, text.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }
}
