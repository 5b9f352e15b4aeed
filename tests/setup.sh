#!/usr/bin/env bash
# Installs and builds what the suite needs, apart from the onceward binary. Safe to run again.
set -euo pipefail
cd "$(dirname "$0")"

[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
# dj-stripe needs an older SDK than the other tests.
[ -x sdk/dj-stripe/.venv/bin/python ] || python3 -m venv --without-pip sdk/dj-stripe/.venv
.venv/bin/python -m pip --python sdk/dj-stripe/.venv/bin/python install --quiet \
  --disable-pip-version-check --no-compile -r sdk/dj-stripe/requirements.txt
for lock in sdk/*/package-lock.json; do
  (cd "$(dirname "$lock")" && npm ci --no-audit --no-fund --loglevel=error)
done
(cd sdk/go && go build -o target/client .)
stripe_mock=github.com/stripe/stripe-mock@v0.208.0
GOBIN=$PWD/sdk/go/target go install "$stripe_mock"
ln -sf "$(go list -m -f '{{.Dir}}' "$stripe_mock")/embedded/openapi/spec3.json" sdk/go/target/
MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1" mvn --batch-mode --quiet package
