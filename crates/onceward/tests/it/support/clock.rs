//! A wall clock that a test can set, through libfaketime.

use std::{fs, path::PathBuf};

use super::Home;

pub(crate) struct Clock {
    /// For processes that follow it.
    pub home: Home,
    file: PathBuf,
}

impl Clock {
    pub(crate) fn at(home: &Home, days_ahead: i32) -> Self {
        let folders = fs::read_dir("/usr/lib").unwrap().map(|entry| entry.unwrap().path());
        let library = folders
            .map(|folder| folder.join("faketime/libfaketimeMT.so.1"))
            .find(|library| library.exists())
            .expect("libfaketime was not found; run `apt-get install faketime`");
        let file = home.scratch().join("clock");
        let home = home
            .with("LD_PRELOAD", library.to_str().unwrap())
            .with("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap())
            .with("FAKETIME_NO_CACHE", "1")
            .with("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .with("NO_FAKE_STAT", "1");
        let clock = Self { home, file };
        clock.set(days_ahead);
        clock
    }

    /// The file is renamed into place, since processes read it all the time.
    pub(crate) fn set(&self, days_ahead: i32) {
        let draft = self.file.with_extension("draft");
        fs::write(&draft, format!("{days_ahead:+}d\n")).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }
}
