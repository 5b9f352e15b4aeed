//! Results go to standard output, as a table or as JSON. Remarks go to standard error.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use onceward_core::Time;
use serde::Serialize;

use crate::settings::Settings;

/// Like `println!`, but returns an error where that would panic on a closed pipe.
macro_rules! say {
    ($($text:tt)*) => { $crate::output::line(format_args!($($text)*)) };
}
pub(crate) use say;

#[derive(Debug, thiserror::Error)]
#[error("standard output could not be written")]
pub(crate) struct Unwritten(#[from] io::Error);

pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}").map_err(Unwritten)?)
}

pub(crate) fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

/// Asks a yes-or-no question. With no terminal to ask at, the answer is no.
pub(crate) fn is_confirmed(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    note(format_args!("{question} [y/N]"));
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Whether the reader of our output has gone, as after `onceward log | head`.
pub(crate) fn reader_has_gone(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|Unwritten(cause)| cause.kind() == io::ErrorKind::BrokenPipe)
}

impl Settings {
    /// Prints `value` under `--json`, and otherwise what `for_people` makes of it.
    pub(crate) fn show<T: Serialize>(
        &self,
        value: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        line(if self.json { serde_json::to_string_pretty(value)? } else { for_people(value) })
    }
}

pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { if_empty.to_owned() } else { table.trim_fmt() }
}

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

pub(crate) fn joined(values: &[impl Display]) -> String {
    or_dash(values.iter().map(ToString::to_string).reduce(|all, next| format!("{all}, {next}")))
}

pub(crate) fn to_the_second(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}
