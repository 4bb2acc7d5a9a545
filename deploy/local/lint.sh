#!/usr/bin/env bash
set -euo pipefail
source "$(dirname "$0")/env.sh"

cd "$REPO"
"$HERE/tools.sh" control-plane linters
cargo fmt --all --check
cargo clippy --locked --all-targets -- -D warnings
"$TOOLS/linters/shellcheck" --external-sources --source-path deploy/local .ci/run deploy/local/*.sh deploy/local/image/*.sh
KUBECONFIG=/dev/null "$ASSETS/helm" lint --strict --quiet --kube-version 1.34.0 charts/firesteel
