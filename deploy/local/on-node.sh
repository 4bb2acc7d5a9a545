#!/usr/bin/env bash
# Runs a command on the network of a fresh real node that has the CRDs and the operator's image.
set -euo pipefail
source "$(dirname "$0")/env.sh"

obstacle=$(real_node_obstacle)
if [[ -n $obstacle ]]; then
  echo "SKIPPED: the tests of real Spark need a real node, and $obstacle"
  exit
fi
cd "$REPO"
cargo test --locked --workspace --no-run
"$HERE/tools.sh" control-plane "$SPARK" node
FIRESTEEL_BINARY=$TARGET/debug/firesteel "$HERE/images.sh" pause spark firesteel
start_node
"$HERE/cluster.sh" exec env REAL_NODE_KUBECONFIG="$STATE/conf/admin.kubeconfig" CARGO_NET_OFFLINE=true \
  REAL_NODE_SPARK_HOME="$PYSPARK" REAL_NODE_SPARK_VERSION="${FIRESTEEL_SPARK:-$SPARK_VERSION}" "$@"
