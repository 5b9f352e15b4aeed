#!/usr/bin/env bash
# Lints the Python, JavaScript, Go and Java under tests/ and examples/. Run setup.sh first.
set -euo pipefail
cd "$(dirname "$0")"

.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
(cd sdk/node && npm run --silent lint)
(cd sdk/go && diff <(gofmt -d .) /dev/null && go vet ./...)
# The compiler's warnings already fail the build in setup.sh.
MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1" \
  mvn --batch-mode --quiet --projects '!:everything' spotless:check
