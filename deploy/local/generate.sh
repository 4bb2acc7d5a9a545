#!/usr/bin/env bash
# Rewrites the files that are derived from the code and the chart.
set -euo pipefail
source "$(dirname "$0")/env.sh"

cd "$REPO"
"$HERE/tools.sh" control-plane
# Cargo builds the binary with the tests, whose features a plain build would compile everything again to drop.
cargo test --locked --workspace --no-run --test behaviour
for directory in crds charts/firesteel/crds; do
  "$TARGET/debug/firesteel" crds --out-dir "$directory"
done
# The chart must not install these over Kubeflow's own.
"$TARGET/debug/firesteel" crds --apis kubeflow --out-dir crds/kubeflow
rm crds/kubeflow/*.firesteel.dev.yaml
"$TARGET/debug/firesteel" settings >docs/settings.md
{
  echo "# Written from the chart by \`make generate\`."
  KUBECONFIG=/dev/null "$ASSETS/helm" template firesteel charts/firesteel --namespace firesteel --kube-version 1.34.0 \
    --skip-tests --set 'workloadResources.namespaces.data={default}' --set workloadResources.namespaces.create=false |
    sed '/^# Source: /d; /^$/d'
} >deploy/operator.yaml
