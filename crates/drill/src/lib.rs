//! Finds a program's double-charge bugs by running it against the sandbox.
