//! What each language's runtime needs in its environment to use the listener and trust its root.

pub(crate) mod hooks;
pub(crate) mod jvm;
mod keystore;
pub(crate) mod proxy;
pub(crate) mod trust;

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use tempfile::TempDir;

use crate::Error;

/// An owner-only folder that is removed when this is dropped. It never holds a private key.
pub(crate) struct Files {
    path: String,
    _folder: TempDir,
}

impl Files {
    pub(crate) fn new() -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("onceward-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(Error::TemporaryFiles)?;
        // These would end a quoted option or an entry of `PYTHONPATH`.
        match folder.path().to_str().filter(|path| !path.contains(['"', '\\', ':'])) {
            Some(path) => Ok(Self { path: path.to_owned(), _folder: folder }),
            None => Err(Error::TemporaryPath(folder.path().to_owned())),
        }
    }

    /// Returns the new file's path.
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<String, Error> {
        let path = format!("{}/{name}", self.path);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(contents.as_ref()))
            .map_err(Error::TemporaryFiles)?;
        Ok(path)
    }
}
