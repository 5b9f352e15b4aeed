//! Sends an unmodified program's vendor traffic to another address.
