//! The data folder, whose files only their owner can read.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use onceward_core::{StoreError, TxResult};

use crate::{MasterKey, failed};

const MASTER_KEY: &str = "master.key";

#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

/// Opens a file for writing, and makes it if there is none.
pub(crate) fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

/// Gives a finished file its name, so that a crash leaves the old file or the new one.
pub(crate) fn publish(draft: &Path, path: &Path) -> io::Result<()> {
    File::open(draft)?.sync_all()?;
    fs::rename(draft, path)?;
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    File::open(parent.unwrap_or(Path::new(".")))?.sync_all()
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("onceward.db")
    }

    /// SQLite's write-ahead log.
    pub(crate) fn log(&self) -> PathBuf {
        self.database().with_extension("db-wal")
    }

    pub fn create(&self) -> TxResult<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.map_err(failed(format!("the data folder {} could not be made", self.0.display())))
    }

    /// The lock lasts as long as the file is open, and never outlives its process.
    pub fn lock(&self) -> TxResult<File> {
        self.create()?;
        let doing = format!("the data folder {} could not be locked", self.0.display());
        let file = owner_only().open(self.0.join("lock")).map_err(failed(&doing))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::Error(error)) => Err(failed(doing)(error)),
            Err(TryLockError::WouldBlock) => Err(StoreError::Lasting(format!(
                "another Onceward process is using {}. Stop it, or choose another --data-dir. To \
                 run several nodes, set ONCEWARD_DATABASE_URL",
                self.0.display()
            ))),
        }
    }

    /// The trimmed text of a file in the folder, if there is one.
    pub fn read(&self, name: &str) -> TxResult<Option<String>> {
        let path = self.0.join(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(format!("{} could not be read", path.display()))(error)),
        }
    }

    pub fn write(&self, name: &str, text: &str) -> TxResult<()> {
        self.create()?;
        let (path, draft) =
            (self.0.join(name), self.0.join(format!("{name}.{}", std::process::id())));
        let write = || {
            writeln!(owner_only().truncate(true).open(&draft)?, "{text}")?;
            publish(&draft, &path)
        };
        write()
            .inspect_err(|_| _ = fs::remove_file(&draft))
            .map_err(failed(format!("{} could not be written", path.display())))
    }

    pub fn master_key(&self) -> TxResult<Option<MasterKey>> {
        let parse = |text: String| text.parse().map_err(failed(self.0.join(MASTER_KEY).display()));
        self.read(MASTER_KEY)?.map(parse).transpose()
    }

    pub fn put_master_key(&self, key: &MasterKey) -> TxResult<()> {
        self.write(MASTER_KEY, &key.to_hex())
    }
}
