//! The reading of a payments export: its dialect, columns, amounts and dates.
#![no_main]

use std::io::Cursor;

use onceward_scan::{Report, export};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let report = read(data);
    if let Err(why) = &report {
        assert!(!why.is_empty());
    }
    // As a spreadsheet saves the same file.
    if let Ok(text) = str::from_utf8(data)
        && !text.contains(['\r', '\u{feff}'])
        && report.is_ok()
    {
        assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), report);
    }
});

fn read(data: &[u8]) -> Result<String, String> {
    let history = export::read(Cursor::new(data), export::Options::default());
    let history = history.map_err(|why| why.to_string())?;
    Ok(serde_json::to_string(&Report::of(&history)).unwrap())
}
