//! How decisions reach the records.

mod lineage;
mod memory;
mod tx;

pub use lineage::Lineage;
pub use memory::MemoryTx;
pub(crate) use tx::claims_filed;
pub use tx::{Slot, StoreError, Tx, TxResult};
