//! Which propagations' masks replace which. It is settled as they are stored, so that a frame costs
//! the same to read however often it was corrected.

use std::collections::BTreeMap;

use rusqlite::params;

use super::LayerState;
use super::placements::{Item, Placement};
use crate::error::Result;
use crate::layers::{Layer, OutputObject};

/// The number that stands for a result without objects, as on a damaged frame. It is in no track.
const NO_OBJECT: u32 = u32::MAX;

impl LayerState<'_> {
    /// The masks on a frame that no later one replaces, in the order of their passes.
    pub(super) fn masks_on(self, frame: u32) -> Result<Vec<Placement>> {
        let masks = self.rows(
            "SELECT pass, number FROM masks INDEXED BY masks_by_frame
             WHERE layer = ? AND frame = ? AND replaced_by IS NULL ORDER BY pass, number",
            params![self.layer, frame],
            |row| Ok(Item::output(row.get(0)?, row.get(1)?)),
        )?;
        masks.into_iter().map(|mask| self.placement_of(mask, frame)).collect()
    }

    /// The pass must be in force.
    pub fn add_masks(self, pass: i64, frame: u32, objects: &[OutputObject]) -> Result<()> {
        let numbers = objects.iter().map(|object| object.track).chain(objects.is_empty().then_some(NO_OBJECT));
        let arrivals: Vec<Item> = numbers.map(|number| Item::output(pass, number)).collect();
        for mask in &arrivals {
            let sql = "INSERT OR IGNORE INTO masks VALUES (?, ?, ?, ?, NULL)";
            self.execute(sql, params![self.layer, pass, frame, mask.number])?;
        }
        self.settle(frame, &arrivals)
    }

    /// Brings in what a pass stored before it came into force.
    pub(super) fn add_stored_masks(self, pass: i64) -> Result<()> {
        let sql = "SELECT frame FROM results INDEXED BY results_by_pass WHERE layer = ? AND pass = ?";
        for frame in self.rows(sql, params![self.layer, pass], |row| row.get::<_, u32>(0))? {
            self.add_masks(pass, frame, &Layer::outputs_on(self.db, self.layer, pass, frame)?)?;
        }
        Ok(())
    }

    pub(super) fn revert_masks(self, pass: i64) -> Result<()> {
        self.execute("DELETE FROM corrections WHERE pass = ?", [pass])?;
        self.execute("DELETE FROM masks WHERE layer = ? AND pass = ?", params![self.layer, pass])?;
        let sql = "UPDATE masks SET replaced_by = NULL WHERE replaced_by = ? RETURNING frame, pass, number";
        let mut uncovered = BTreeMap::<u32, Vec<Item>>::new();
        for (frame, earlier, number) in self.rows(sql, [pass], |row| <(u32, i64, u32)>::try_from(row))? {
            uncovered.entry(frame).or_default().push(Item::output(earlier, number));
        }
        uncovered.into_iter().try_for_each(|(frame, masks)| self.settle(frame, &masks))
    }

    /// Marks what `arrivals` replace on a frame, and those of them that are replaced.
    fn settle(self, frame: u32, arrivals: &[Item]) -> Result<()> {
        let masks = self.masks_on(frame)?;
        for (place, earlier) in masks.iter().enumerate() {
            let has_arrived = arrivals.contains(&earlier.item);
            for later in &masks[place + 1..] {
                if (has_arrived || arrivals.contains(&later.item)) && self.precedes(earlier, later, frame)? {
                    self.execute(
                        "UPDATE masks SET replaced_by = ? WHERE layer = ? AND pass = ? AND frame = ? AND number = ?",
                        params![later.item.edit, self.layer, earlier.item.edit, frame, earlier.item.number],
                    )?;
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_correction(self, drawn: Item, mask: Item) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO corrections VALUES (?, ?, ?)", params![drawn.edit, mask.edit, mask.number])
    }

    /// Whether a mask that replaces the drawn object has reached its frame.
    pub(super) fn is_corrected(self, drawn: Item) -> Result<bool> {
        let mut statement = self.db.prepare_cached(
            "SELECT 1 FROM corrections CROSS JOIN masks USING (pass, number) WHERE drawn = ? AND layer = ? AND frame = ?",
        )?;
        Ok(statement.exists(params![drawn.edit, self.layer, drawn.frame])?)
    }
}
