//! TALP's JSON, from version 3.3 on.

use std::path::Path;

use serde_json::Value;

use super::{Record, Records};
use crate::formats::profiles::common::CUT_OFF;
use crate::formats::profiles::words::{self, pattern};
use crate::formats::source::ReadOptions;
use crate::{Error, Profile, Result};

fn record(object: &Value, name: Option<&str>) -> Record {
    let mut record = Record::default();
    record.set("name", name.unwrap_or_default());
    for (key, value) in object.as_object().into_iter().flatten() {
        match value {
            Value::String(text) => record.set(key, text),
            Value::Number(number) => record.set(key, &number.to_string()),
            _ => {}
        }
    }
    record
}

/// Cut-off JSON up to its last whole member, with its brackets closed.
fn closed(text: &str) -> String {
    let (mut open, mut quoted, mut escaped) = (String::new(), false, false);
    let mut last = (0, String::new());
    for (at, c) in text.char_indices() {
        match c {
            '"' if !escaped => quoted = !quoted,
            '{' | '[' if !quoted => open.insert(0, if c == '{' { '}' } else { ']' }),
            '}' | ']' if !quoted && !open.is_empty() => _ = open.remove(0),
            ',' if !quoted => last = (at, open.clone()),
            _ => {}
        }
        escaped = c == '\\' && !escaped;
    }
    text[..last.0].to_owned() + &last.1
}

fn parse(text: &str, profile: &mut Profile) -> Result<Value> {
    // The value may have other output round it.
    let start = text.find('{').unwrap_or(0);
    let first = |text: &str| {
        serde_json::Deserializer::from_str(&text[start..]).into_iter().next().unwrap_or(Ok(Value::Null))
    };
    let mended = first(text).or_else(|_| {
        // TALP prints with C's `printf`, which can give a decimal comma or `nan`.
        let text = pattern(r#"(":\s*-?\d+),(\d)"#).replace_all(text, "$1.$2");
        let text = pattern(r#"":\s*-?(nan|inf)\b"#).replace_all(&text, "\": null");
        first(&text).or_else(|error| {
            profile.warn(CUT_OFF);
            if error.is_eof() {
                first(&format!("{}{}", &text[..start], closed(&text[start..])))
            } else {
                Err(error)
            }
        })
    });
    mended.map_err(|error| {
        let line = words::line_of(text, &text[start..]) + error.line().saturating_sub(1) as u64;
        Error::new("this is not valid JSON", "give the file as TALP wrote it").on_line(line)
    })
}

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let file = parse(&words::read(path)?, profile)?;
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let by_region = |key: &str| file[key].as_object().into_iter().flatten();
    let mut records = Records { job: record(&file, None), ..Records::default() };
    records.job.0.extend(record(&file["resources"], None).0);
    records.regions.extend(by_region("Application").map(|(name, region)| record(region, Some(name))));
    records.regions.extend(items(&file["popMetrics"]).iter().map(|region| record(region, None)));
    items(&file["popRaw"]).iter().for_each(|raw| records.add_raw(record(raw, None)));
    for region in items(&file["region"]) {
        records
            .processes
            .extend(items(&region["process"]).iter().map(|process| record(process, region["name"].as_str())));
    }
    for (name, processes) in by_region("Process") {
        records.processes.extend(items(processes).iter().map(|process| record(process, Some(name))));
    }
    records.add_to(profile)
}
