//! Some values read in two ways, as `03/04/2026` and `1,200` do. The rest of the file may decide.

use super::columns::Column;

/// Which payment a value belongs to, and which of its values it is.
pub(super) type Owner = (usize, Column);

/// What a value is under each of two conventions.
pub(super) type Readings<T> = [Option<T>; 2];

/// A value that does not show its convention.
struct Open<T> {
    owner: Owner,
    readings: [T; 2],
}

/// Which of two conventions a file follows.
pub(super) struct Habit<T> {
    given: Option<usize>,
    shown: [bool; 2],
    open: Vec<Open<T>>,
    /// Where the first open value stands.
    example: String,
}

impl<T: Copy + PartialEq> Habit<T> {
    pub(super) fn new(given: Option<usize>) -> Self {
        Self { given, shown: [false; 2], open: Vec::new(), example: String::new() }
    }

    /// The value, which [`Habit::settled`] may yet correct. Nothing if it has no reading.
    pub(super) fn read(
        &mut self,
        readings: Readings<T>,
        owner: Owner,
        place: impl FnOnce() -> String,
    ) -> Option<T> {
        if let Some(given) = self.given {
            return readings.get(given).copied().flatten();
        }
        match readings {
            [Some(first), Some(second)] if first != second => {
                if self.open.is_empty() {
                    self.example = place();
                }
                self.open.push(Open { owner, readings: [first, second] });
            }
            [Some(_), None] => self.shown[0] = true,
            [None, Some(_)] => self.shown[1] = true,
            _ => {}
        }
        readings.into_iter().flatten().next()
    }

    /// Each open value as the others show it to be, or else where the first of them stands.
    pub(super) fn settled(self) -> Result<impl Iterator<Item = (Owner, T)>, String> {
        let [is_first, is_second] = self.shown;
        if is_first == is_second && !self.open.is_empty() {
            return Err(self.example);
        }
        Ok(self.open.into_iter().map(move |Open { owner, readings: [first, second] }| {
            (owner, if is_first { first } else { second })
        }))
    }
}
