//! The data of a page's plots. Items are numbered, and packed in chunks that the browser inflates when it needs them.

use std::io::Write;

use base64::engine::GeneralPurpose;
use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderStringWriter;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use maud::{Markup, Render, html};
use serde::Serialize;

/// A chunk ends when its JSON is this long.
const CHUNK_BYTES: usize = 200_000;

/// The number of an item.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Item(usize);

impl Render for Item {
    fn render_to(&self, text: &mut String) {
        self.0.render_to(text);
    }
}

#[derive(Default)]
pub(super) struct Store {
    /// Each with the number of its first item.
    chunks: Vec<(usize, String)>,
    /// The items that are not packed yet.
    open: Vec<String>,
    items: usize,
}

impl Store {
    pub fn add(&mut self, item: &impl Serialize) -> Item {
        self.open.push(serde_json::to_string(item).expect("a plot has no map that JSON cannot hold"));
        self.items += 1;
        if self.open.iter().map(String::len).sum::<usize>() > CHUNK_BYTES {
            self.chunks.push(self.packed());
            self.open.clear();
        }
        Item(self.items - 1)
    }

    /// The bytes that the finished chunks take in the page.
    pub fn size(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.1.len()).sum()
    }

    fn packed(&self) -> (usize, String) {
        static ALPHABET: GeneralPurpose = BASE64_STANDARD;
        let mut writer = DeflateEncoder::new(EncoderStringWriter::new(&ALPHABET), Compression::new(5));
        let written = write!(writer, "[{}]", self.open.join(",")).and_then(|()| writer.finish());
        (self.items - self.open.len(), written.expect("memory takes any write").into_inner())
    }
}

impl Render for Store {
    fn render(&self) -> Markup {
        html! {
            @for (first, data) in self.chunks.iter().chain([&self.packed()]) {
                script type="application/octet-stream" data-first=(first) { (data) } "\n"
            }
        }
    }
}
