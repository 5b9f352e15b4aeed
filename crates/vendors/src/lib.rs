//! What Onceward knows of each vendor's API.
