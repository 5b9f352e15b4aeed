#!/usr/bin/env bash
# Lints the Python, JavaScript, Go and Java anywhere in the repository. Run setup.sh first.
set -euo pipefail
cd "$(dirname "$0")"

# New files count before they are committed.
files() { git -C .. ls-files --cached --others --exclude-standard -- "$@"; }
tools=$PWD/sdk/node/node_modules

mapfile -t python < <(files '*.py')
(cd .. && tests/.venv/bin/ruff check --config tests/pyproject.toml "${python[@]}")
(cd .. && tests/.venv/bin/ruff format --config tests/pyproject.toml --check "${python[@]}")
.venv/bin/mypy
for folder in bench crates/redirect/hooks; do
  if [ -n "$(files "$folder/*.py")" ]; then MYPYPATH=. .venv/bin/mypy "../$folder"; fi
done

for package in sdk/*/package.json; do
  (cd "$(dirname "$package")" && npm run --silent lint)
done
# Scripts that belong to no package.
mapfile -t scripts < <(files {tests,bench,crates/redirect}/'*.'{js,cjs,mjs} ':!tests/sdk')
(cd .. && "$tools/.bin/eslint" --config tests/sdk/node/eslint.config.js "${scripts[@]}")
(cd .. && "$tools/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck \
  --module nodenext --target es2022 --typeRoots "$tools/@types" --types node "${scripts[@]}")
# The dashboard runs in a browser, whose global names the type checker knows.
assets=crates/server/src/dashboard/assets
(cd .. && "$tools/.bin/eslint" --config tests/sdk/node/eslint.config.js --rule 'no-undef: off' "$assets")
"$tools/.bin/tsc" --noEmit --allowJs --checkJs --strict --module es2022 --moduleResolution bundler \
  --target es2024 "../$assets/app.js" "../$assets/types.d.ts"

(cd sdk/go && diff <(gofmt -d .) /dev/null && go vet ./...)
# The compiler's warnings already fail the build in setup.sh.
MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1" \
  mvn --batch-mode --quiet --projects '!:everything' spotless:check
