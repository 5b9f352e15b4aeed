//! Finds a program's double-charge bugs by running it against the sandbox.
//!
//! | Module | Job |
//! |---|---|
//! | `passes` | Runs the command once for each [`Faults`], against an empty sandbox |
//! | `relay` | Stands between the two, and hides the answers that `payments` picks |
//! | `payments` | Groups attempts into payments, by the duplicate rule |
//! | `judge` | Says from the sandbox's journal what was charged twice |
//! | `report`, `text`, `junit` | The result, and its forms |

mod judge;
mod junit;
mod passes;
mod payments;
mod relay;
mod report;
mod text;

pub use passes::{Drill, Ending, Error};
pub use report::{Answered, Attempt, Faults, Outcome, Pass, Payment, Report, Verdict};

#[cfg(test)]
mod tests;
