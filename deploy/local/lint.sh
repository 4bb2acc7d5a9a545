#!/usr/bin/env bash
set -euo pipefail
source "$(dirname "$0")/env.sh"

cd "$REPO"
"$HERE/tools.sh" control-plane linters
cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
"$TOOLS/linters/shellcheck" --external-sources --source-path deploy/local \
  .ci/run .github/*.sh deploy/local/*.sh deploy/local/image/*.sh
"$TOOLS/linters/actionlint" -shellcheck "$TOOLS/linters/shellcheck" .github/workflows/*.yaml
"$TOOLS/linters/ruff" check --quiet --no-cache --config 'src = ["examples/guide"]' examples tests/python
"$TOOLS/linters/mypy" --strict --ignore-missing-imports --no-error-summary --cache-dir "$TARGET/mypy" examples
KUBECONFIG=/dev/null "$ASSETS/helm" lint --strict --quiet --kube-version 1.34.0 charts/firesteel

if ! have go; then
  echo "SKIPPED: gofmt and go vet, as Go is not installed"
  exit
fi
shopt -s nullglob
for program in tests/go/*/; do
  unformatted=$(gofmt -l "$program")
  [[ -z $unformatted ]] || die "run 'gofmt -w' on $unformatted"
  go vet -C "$program" ./...
done
