//! Some values read in two ways, as `03/04/2026` and `1,200` do. The rest of the file may decide.

use super::columns::Column;

/// Which payment a value belongs to, and which of its values it is.
pub(super) type Owner = (usize, Column);

/// What a value is under each of two conventions.
pub(super) type Readings<T> = [Option<T>; 2];

/// A value that does not show its convention.
pub(super) struct Open<T> {
    pub owner: Owner,
    pub line: u64,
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

/// The open values of a file that does not show its convention.
pub(super) struct Unsettled<T> {
    pub open: Vec<Open<T>>,
    /// Where the first of them stands.
    pub example: String,
}

impl<T: Copy + PartialEq> Habit<T> {
    pub(super) fn new(given: Option<usize>) -> Self {
        Self { given, shown: [false; 2], open: Vec::new(), example: String::new() }
    }

    /// The value, which [`Habit::settled`] may yet correct. Nothing if it has no reading.
    pub(super) fn read(&self, readings: Readings<T>) -> Option<T> {
        match self.given {
            Some(given) => readings.get(given).copied().flatten(),
            None => readings.into_iter().flatten().next(),
        }
    }

    /// For each value of a row that could be read whole.
    pub(super) fn note(
        &mut self,
        readings: Readings<T>,
        (owner, line): (Owner, u64),
        place: impl FnOnce() -> String,
    ) {
        match readings {
            [Some(first), Some(second)] if first != second && self.given.is_none() => {
                if self.open.is_empty() {
                    self.example = place();
                }
                self.open.push(Open { owner, line, readings: [first, second] });
            }
            [Some(_), None] => self.shown[0] = true,
            [None, Some(_)] => self.shown[1] = true,
            _ => {}
        }
    }

    /// Each open value as the others show it to be.
    pub(super) fn settled(self) -> Result<impl Iterator<Item = (Owner, T)>, Unsettled<T>> {
        let Self { shown: [is_first, is_second], open, example, .. } = self;
        if is_first == is_second && !open.is_empty() {
            return Err(Unsettled { open, example });
        }
        Ok(open.into_iter().map(move |Open { owner, readings: [first, second], .. }| {
            (owner, if is_first { first } else { second })
        }))
    }
}
