# `cargo install just`, then `just --list`.

binary := "target/release/onceward"

# The tests that need only Rust and a C compiler
test:
    cargo test --workspace

# The tests that need Debian's postgresql
test-postgres:
    cargo test --workspace -- --ignored

# Official SDKs, the JVM examples and the dashboard
test-sdks: build
    tests/setup.sh
    tests/.venv/bin/pytest tests

lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- --deny warnings

# Every check. It installs Debian packages
ci:
    .ci/run

build:
    cargo build --release

demo: build
    {{ binary }} demo

# The nine bugs, without and with Onceward
examples: build
    tests/setup.sh
    tests/.venv/bin/python tests/nine_bugs.py

# A throwaway PostgreSQL: start, crash or stop
postgres action="start":
    @scripts/postgres {{ action }}

simulate *arguments:
    cargo run --release --package onceward-sim -- {{ arguments }}

chaos *arguments: build
    cargo run --release --package onceward-chaos -- {{ binary }} {{ arguments }}

# Needs two idle cores, nginx-light, openssl, postgresql and 20 GB of disk
bench *arguments: build
    #!/usr/bin/env bash
    set -euo pipefail
    cargo build --release --package onceward-bench
    if [ ! -x target/baseline/bin/onceward ]; then
        cargo install --locked --git "file://$PWD" --rev 3724ebe --root target/baseline onceward
    fi
    database=$(mktemp -d)
    trap 'scripts/postgres stop "$database"; rm -r "$database"' EXIT
    BENCH_DATABASE_URL=$(taskset -c 1 scripts/postgres start "$database") \
        target/release/onceward-bench {{ binary }} --baseline target/baseline/bin/onceward {{ arguments }}

# A release archive in target/dist
archive: build
    scripts/archive
