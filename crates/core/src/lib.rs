//! Onceward's decisions: money, policy, the duplicate rule and the ledger.
