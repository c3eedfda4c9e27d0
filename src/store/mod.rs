//! The data folder: one SQLite database, and the files beside it. Every call here blocks.

mod columns;
mod erasure;
mod files;
mod journals;
mod page;

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, Transaction};
use rusqlite_migration::{M, Migrations};

pub use self::columns::{Json, Name};
pub use self::files::Folder;
pub use self::page::Page;
use crate::error::{Code, Error, Result, fail};

/// The format version is the number of these that have run. Add to the end; never edit one.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
    M::up(include_str!("migrations/4.sql")),
    M::up(include_str!("migrations/5.sql")),
];
const DATABASE: &str = "framewire.db";
const MAX_IDLE_READERS: usize = 4;
/// One edit alone uses more statements than rusqlite keeps by default.
const CACHED_STATEMENTS: usize = 128;

pub struct Store {
    root: PathBuf,
    min_free_bytes: u64,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
    /// The database file's device and inode.
    identity: (u64, u64),
    /// Whether the write-ahead log may still hold a secret that was deleted.
    is_log_unclean: AtomicBool,
    _lock: File,
}

impl Store {
    pub fn open(root: &Path, min_free_bytes: u64) -> Result<Self> {
        Self::open_folder(root, min_free_bytes)
            .map_err(|error| error.during(format_args!("the data folder {}", root.display())))
    }

    fn open_folder(root: &Path, min_free_bytes: u64) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(root)?;
        let root = root.canonicalize()?;
        let is_ours = root.join(DATABASE).exists() || root.read_dir()?.next().is_none();
        // A folder that holds other things, such as /tmp, keeps its mode: our own parts are private too.
        if is_ours {
            std::fs::set_permissions(&root, Permissions::from_mode(0o700))?;
        }
        let lock = files::create_private(&root.join("framewire.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                fail!(Conflict, "another server is using it; stop that one, or choose another with --data-dir")
            }
            locked => locked.map_err(std::io::Error::from)?,
        }
        files::create_private(&root.join(DATABASE))?;
        let mut writer = connect(&root.join(DATABASE))?;
        migrate(&mut writer, &root, MIGRATIONS)?;
        let store = Self {
            identity: identity(&root)?,
            is_log_unclean: true.into(),
            root,
            min_free_bytes,
            writer: Mutex::new(writer),
            readers: Mutex::default(),
            _lock: lock,
        };
        store.clean_log();
        store.recover_files()?;
        Ok(store)
    }

    /// Runs one transaction. It is on disk when this returns.
    pub fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.write_then(change, |_| {})
    }

    /// As `write`, and then runs `announce` before the next transaction, so that news keeps its order.
    pub fn write_then<T>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T>,
        announce: impl FnOnce(&T),
    ) -> Result<T> {
        let mut connection = self.writer.lock();
        self.check_present()?;
        let transaction = connection.transaction()?;
        let value = change(&transaction)?;
        transaction.commit()?;
        announce(&value);
        drop(connection);
        self.clean_log();
        Ok(value)
    }

    /// An open file can still be written once it is deleted or replaced, but nobody would read it again.
    pub fn check_present(&self) -> Result<()> {
        if identity(&self.root).ok() != Some(self.identity) {
            fail!(
                Internal,
                "the server's data folder is gone or was replaced, so nothing can be saved; put it back, or restart the server"
            );
        }
        Ok(())
    }

    /// Reads a data folder that a server may be using. One that does not exist reads as empty.
    pub fn peek<T>(root: &Path, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if root.join(DATABASE).exists() {
            return query(&Connection::open_with_flags(root.join(DATABASE), OpenFlags::SQLITE_OPEN_READ_ONLY)?);
        }
        let mut empty = Connection::open_in_memory()?;
        migrate(&mut empty, root, MIGRATIONS)?;
        query(&empty)
    }

    /// Reads from one consistent state, without waiting for writers.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let mut connection =
            idle.map_or_else(|| self.check_present().and_then(|()| connect(&self.root.join(DATABASE))), Ok)?;
        let value = query(&*connection.transaction()?);
        self.clean_log();
        let mut readers = self.readers.lock();
        if readers.len() < MAX_IDLE_READERS {
            readers.push(connection);
        }
        value
    }
}

fn identity(root: &Path) -> std::io::Result<(u64, u64)> {
    root.join(DATABASE).metadata().map(|file| (file.dev(), file.ino()))
}

fn connect(database: &Path) -> Result<Connection> {
    let connection = Connection::open(database)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    // On macOS only `fullfsync` reaches the disk. `secure_delete` overwrites what is deleted.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, root: &Path, migrations: &[M]) -> Result<()> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > migrations.len() {
        fail!(Conflict, "it has format {version}, from a newer Framewire; upgrade this one");
    }
    if (1..migrations.len()).contains(&(version as usize)) {
        // Older formats left deleted passwords in unused pages.
        connection.execute_batch("VACUUM")?;
        let backup = backup_path(root, version as usize);
        files::create_private(&backup)?.set_len(0)?;
        connection.execute("VACUUM INTO ?", [backup.to_string_lossy()])?;
    }
    let failed = |error: rusqlite_migration::Error| -> Error {
        Code::Internal.because(format!("the database could not be upgraded: {error}"))
    };
    Migrations::from_slice(migrations).to_latest(connection).map_err(failed)
}

fn backup_path(root: &Path, version: usize) -> PathBuf {
    root.join(format!("framewire.format-{version}.db"))
}

/// The time now, as RFC 3339 in UTC.
pub fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_keeps_a_copy_and_a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        drop(Store::open(folder.path(), 0).unwrap());
        let next: Vec<_> = MIGRATIONS.iter().cloned().chain([M::up("CREATE TABLE later (x)")]).collect();
        migrate(&mut connect(&folder.path().join(DATABASE)).unwrap(), folder.path(), &next).unwrap();
        let copy = Connection::open(folder.path().join(format!("framewire.format-{}.db", MIGRATIONS.len()))).unwrap();
        assert_eq!((copy.table_exists(None, "media"), copy.table_exists(None, "later")), (Ok(true), Ok(false)));
        assert!(Store::open(folder.path(), 0).err().unwrap().message.contains("newer Framewire"));
    }
}
