//! Stateful stand-ins for the vendors, with faults on demand and a journal.
