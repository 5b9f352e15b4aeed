//! One suite for every store. Core's `MemoryTx` takes the part that is about `Tx`.

/// Makes a test of each case on each database. A case takes whatever `$open` makes of one.
macro_rules! on_each_database {
    ($open:path: $($case:ident),+ $(,)?) => {
        mod sqlite {
            use super::*;
            $(
                #[test]
                fn $case() {
                    super::$case(&$open(Database::sqlite()));
                }
            )+
        }

        mod sqlite_as_if_shared {
            use super::*;
            $(
                #[test]
                fn $case() {
                    super::$case(&$open(Database::sqlite_as_if_shared()));
                }
            )+
        }

        mod postgres {
            use super::*;
            $(
                #[test]
                #[ignore = "needs PostgreSQL installed"]
                fn $case() {
                    super::$case(&$open(Database::postgres()));
                }
            )+
        }
    };
}

mod batches;
mod bench;
mod bulk;
mod fixtures;
mod queue;
mod retention;
mod rotation;
mod transactions;
mod tx;
