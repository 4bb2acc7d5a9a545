#!/usr/bin/env bash
# Runs Spark Pi under three replicas, and kills the one that leads it in mid-job.
set -euo pipefail
source "$(dirname "$0")/env.sh"

FIRESTEEL=$TARGET/debug/firesteel
PREFIX=spark.kubernetes.operator

step() { printf '\n== %s\n' "$*"; }

# are_balanced COUNT: whether that many replicas share all the shards evenly.
are_balanced() {
  local table
  table=$("$FIRESTEEL" shards) || return 1
  [[ $(awk -v count="$1" '$3 == "Serving" && $4 >= int(12 / count)' <<<"$table" | wc -l) -eq $1 ]]
}

has_state() { [[ $(kubectl get sparkapp pi -o 'jsonpath={.status.currentState.currentStateSummary}') == "$1" ]]; }

play() {
  local number leader submitter
  replicas=()
  logs=$(mktemp -d)
  trap 'jobs -p | xargs kill 2>/dev/null || true; wait; rm -r "$logs"' EXIT

  helm template firesteel "$REPO/charts/firesteel" --show-only templates/workload.yaml | kubectl apply -f - >/dev/null
  step "Starting three replicas"
  for number in 1 2 3; do
    HOSTNAME=replica-$number "$FIRESTEEL" run --conf "$PREFIX.installName=demo" --conf "$PREFIX.sharding.shards=12" \
      --conf "$PREFIX.bindAddress=127.0.0.1" --conf "$PREFIX.health.probePort=0" --conf "$PREFIX.metrics.port=0" \
      2>"$logs/$number" &
    replicas[number]=$!
  done
  wait_for 60 "the shards are spread" are_balanced 3
  "$FIRESTEEL" shards

  step "Submitting Spark Pi"
  # Only the simulated kubelet reads the annotation.
  sed "s|\"apache/spark:.*|$SPARK_IMAGE|" "$REPO/examples/pi.yaml" - <<END >"$logs/pi.yaml"
    spark.kubernetes.driver.request.cores: 100m
    spark.kubernetes.executor.request.cores: 100m
    spark.kubernetes.driver.annotation.loadtest/script: "15000,0"
END
  "$FIRESTEEL" submit -f "$logs/pi.yaml" >"$logs/driver" &
  submitter=$!
  wait_for 120 "the driver runs" has_state RunningHealthy

  leader=$("$FIRESTEEL" why pi | sed -n 's/^Owner:.*replica-//p')
  step "Killing replica-$leader, which leads it, with SIGKILL"
  SECONDS=0
  kill -KILL "${replicas[leader]}"
  wait "${replicas[leader]}" 2>/dev/null || true
  unset 'replicas[leader]'
  wait_for 60 "its shards have moved" are_balanced 2
  "$FIRESTEEL" shards

  step "Waiting for the result"
  wait "$submitter"
  grep 'Pi is roughly' "$logs/driver" || [[ $1 == simulated ]] || die "the driver did not print Pi"
  wait_for 60 "its resources are released" has_state ResourceReleased
  "$FIRESTEEL" why pi
  step "Cleaning up"
}

if [[ ${1:-} == _play ]]; then
  play "$2"
  exit
fi

cd "$REPO"
have cargo || die "install Rust, with rustup"
step "Building and installing what is missing"
cargo build --locked
obstacle=$(real_node_obstacle)
if [[ -n $obstacle ]]; then
  "$HERE/tools.sh" control-plane
  step "Using the SIMULATED kubelet, so Spark itself does not run: a real node is not possible, as $obstacle"
  PATH=$ASSETS:$PATH "$TARGET/debug/loadtest" cluster -- "$HERE/demo.sh" _play simulated
else
  "$HERE/tools.sh" control-plane spark node
  "$HERE/images.sh" pause spark
  step "Starting a one-node cluster"
  start_node
  "$HERE/cluster.sh" exec "$HERE/demo.sh" _play real
fi
