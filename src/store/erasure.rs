//! A deleted password must leave the disk: the write-ahead log, and the copies made before upgrades.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rusqlite::Connection;

use super::{MIGRATIONS, Store, backup_path};
use crate::error::Result;

/// What rusqlite sets on a new connection.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

impl Store {
    /// Deletes the row of `table` that has this `name`, wherever the data folder holds it.
    pub fn erase(&self, table: &str, name: &str) -> Result<()> {
        let delete = |db: &Connection| Ok(db.execute(&format!("DELETE FROM {table} WHERE name = ?"), [name])?);
        for backup in (1..MIGRATIONS.len()).map(|version| backup_path(&self.root, version)).filter(|path| path.exists())
        {
            let db = Connection::open(backup)?;
            if db.table_exists(None, table)? {
                db.execute_batch("PRAGMA secure_delete = ON")?;
                delete(&db)?;
            }
        }
        self.write_then(|db| delete(db), |_| self.is_log_unclean.store(true, Relaxed)).map(drop)
    }

    /// Empties the log if it is unclean. A reader prevents that, so each read and write ends by trying.
    pub(super) fn clean_log(&self) {
        let Some(writer) = self.is_log_unclean.load(Relaxed).then(|| self.writer.try_lock()).flatten() else { return };
        let is_busy = writer
            .busy_timeout(Duration::ZERO)
            .and_then(|()| writer.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)));
        drop(writer.busy_timeout(BUSY_TIMEOUT));
        self.is_log_unclean.store(is_busy != Ok(false), Relaxed);
    }
}
