#!/usr/bin/env bash
# Installs and builds what the suite needs, apart from the onceward binary. Safe to run again.
set -euo pipefail
cd "$(dirname "$0")"

[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
for lock in sdk/*/package-lock.json; do
  (cd "$(dirname "$lock")" && npm ci --no-audit --no-fund --loglevel=error)
done
(cd sdk/go && go build -o target/client .)
MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1" mvn --batch-mode --quiet package
