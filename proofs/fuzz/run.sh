#!/usr/bin/env bash
# Usage: proofs/fuzz/run.sh [SECONDS [TARGET...]]. Runs each target under libFuzzer, on stable Rust.
set -euo pipefail
cd "$(dirname "$0")"

seconds=${1:-30}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .rs src/bin/*.rs)

# Naming the target keeps the instrumentation out of build scripts.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares" \
  cargo build --target "$host" --target-dir target

failed=0
for target in "${targets[@]}"; do
  echo "== $target"
  mkdir -p "target/corpus/$target" target/findings
  "target/$host/debug/$target" "target/corpus/$target" "seeds/$target" -dict=words.dict \
    -max_total_time="$seconds" -max_len=1024 -timeout=20 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="target/findings/$target-" || failed=1
done
exit "$failed"
