#!/usr/bin/env bash
# Runs Spark Pi under three replicas, and kills the one that leads it in mid-job.
#
#   demo.sh                      on a cluster that it starts and removes
#   demo.sh --kubeconfig FILE [--context NAME] [--image SPARK_IMAGE]
#                                on that cluster, which it leaves as it found it
#
# It never reads $KUBECONFIG or ~/.kube/config. It must run on macOS too, whose Bash is 3.2.
set -euo pipefail
source "$(dirname "$0")/env.sh"
unset KUBECONFIG

FIRESTEEL=${FIRESTEEL_BINARY:-$TARGET/demo/firesteel}
PREFIX=spark.kubernetes.operator
SHARDS=12

step() { printf '\n== %s\n' "$*"; }
build() { cargo build --locked --profile demo --manifest-path "$REPO/Cargo.toml" --package "$1"; }
usage() { sed -n '4,6s/^#  //p' "$0" >&2; exit 2; }

# ------------------------------------------------------- borrowing a cluster

# Points KUBECONFIG at the given file, under a context that is the demo's own. So the file is never
# written, and a `kubectl config use-context` in another terminal cannot move the demo elsewhere.
connect() {
  local contexts cluster user
  [[ -f $kubeconfig ]] || die "there is no kubeconfig at $kubeconfig"
  [[ $kubeconfig != *:* ]] || die "the kubeconfig's path must not contain ':', which separates files"
  contexts=$(kubectl --kubeconfig "$kubeconfig" config get-contexts -o name)
  if [[ -z $context ]]; then
    [[ $contexts != *$'\n'* ]] ||
      die "$kubeconfig has several contexts; choose one with DEMO_CONTEXT or --context:"$'\n'"$contexts"
    context=$contexts
  fi
  grep -qxF -- "$context" <<<"$contexts" || die "$kubeconfig has no context named '$context'"
  local view=(kubectl --kubeconfig "$kubeconfig" --context "$context" config view --minify -o)
  cluster=$("${view[@]}" 'jsonpath={.contexts[0].context.cluster}')
  user=$("${view[@]}" 'jsonpath={.contexts[0].context.user}')

  export KUBECONFIG=$work/context KUBECACHEDIR=$work/cache
  kubectl config set-context "$namespace" --cluster "$cluster" --user "$user" --namespace "$namespace" >/dev/null
  kubectl config use-context "$namespace" >/dev/null
  KUBECONFIG=$KUBECONFIG:$kubeconfig
  step "Using the namespace $namespace of $("${view[@]}" 'jsonpath={.clusters[0].cluster.server}')"
}

# A CRD that exists is left as it is, since Firesteel also runs on Apache's and on older ones.
prepare_cluster() {
  local file crd existing
  kubectl create namespace "$namespace" >/dev/null
  has_namespace=true
  kubectl create serviceaccount spark >/dev/null
  kubectl create rolebinding spark --clusterrole edit --serviceaccount "$namespace:spark" >/dev/null

  existing=$(kubectl get crd -o name)
  for file in "$REPO"/crds/*.yaml; do
    crd=$(basename "$file" .yaml)
    if grep -q "/$crd\$" <<<"$existing"; then continue; fi
    kubectl create -f "$file" >/dev/null
    created_crds="$created_crds $crd"
    wait_for 60 "the CRD $crd is installed" kubectl wait --for condition=Established "crd/$crd"
  done
  [[ $created_crds == *" sparkapplications."* ]] || refuse_other_operators
}

# An operator that serves every namespace would run the job too. It gives itself away by writing to
# an application that has nothing to run.
refuse_other_operators() {
  local deadline=$((SECONDS + 6)) written
  kubectl create -f - >/dev/null <<END
{"apiVersion": "spark.apache.org/v1", "kind": "SparkApplication", "metadata": {"name": "probe"},
 "spec": {"runtimeVersions": {"sparkVersion": "none"}}}
END
  while ((SECONDS < deadline)); do
    sleep 1
    written=$(kubectl get sparkapplications.spark.apache.org probe -o 'jsonpath={.status}{.metadata.finalizers}')
    [[ -z $written ]] || die "another operator serves every namespace of this cluster, so use another cluster"
  done
  kubectl delete sparkapplications.spark.apache.org probe >/dev/null
}

# Deleting a CRD deletes its objects, so one that someone else has begun to use is kept.
remove_crd() {
  local objects
  objects=$(kubectl get "$1" --all-namespaces -o name) || return
  if [[ -z $objects ]]; then kubectl delete crd "$1"; else echo "keeping the CRD $1, which is in use"; fi
}

leave_cluster() {
  local status=$? crd
  set +e
  # A second Ctrl-C would leave the cluster half cleaned.
  trap '' INT
  jobs -p | xargs kill -KILL 2>/dev/null
  wait 2>/dev/null
  if $has_namespace; then
    step "Cleaning up"
    kubectl delete namespace "$namespace" --timeout 5m || status=1
  fi
  for crd in $created_crds; do remove_crd "$crd" || status=1; done
  rm -r "$work"
  exit "$status"
}

# ------------------------------------------------------------------ the demo

# are_balanced COUNT: whether that many replicas share all the shards evenly.
are_balanced() {
  local table
  table=$("$FIRESTEEL" shards --install demo) || return 1
  [[ $(awk -v least=$((SHARDS / $1)) '$3 == "Serving" && $4 >= least' <<<"$table" | wc -l) -eq $1 ]]
}

has_reached() {
  kubectl get sparkapplications.spark.apache.org pi -o 'jsonpath={.status.stateTransitionHistory}' | grep -q "\"$1\""
}

runs_or_has_ended() { has_reached RunningHealthy || ! kill -0 "$submitter"; }

start_replicas() {
  local number setting options=()
  for setting in installName=demo namespace="$namespace" watchedNamespaces="$namespace" sharding.shards=$SHARDS \
    bindAddress=127.0.0.1 health.probePort=0 metrics.port=0; do
    options+=(--conf "$PREFIX.$setting")
  done
  for number in 1 2 3; do
    HOSTNAME=replica-$number "$FIRESTEEL" run "${options[@]}" 2>"$work/replica-$number.log" &
    replicas[number]=$!
  done
  (wait_for 60 "the shards are spread" are_balanced 3) || die "the first replica's log ends:"$'\n'"$(tail "$work/replica-1.log")"
}

# The requests are small, to fit a small cluster. Only the simulated kubelet reads the annotation.
submit_pi() {
  local conf='"spark.kubernetes.driver.request.cores": "100m", "spark.kubernetes.executor.request.cores": "100m",
    "spark.kubernetes.driver.annotation.loadtest/script": "15000,0"'
  [[ -z $image ]] || conf="$conf, \"spark.kubernetes.container.image\": \"$image\""
  kubectl patch --local -f "$REPO/examples/pi.yaml" --type merge -p "{\"spec\": {\"sparkConf\": {$conf}}}" -o yaml >"$work/pi.yaml"
  "$FIRESTEEL" submit -f "$work/pi.yaml" >"$work/driver.log" &
  submitter=$!
}

fail_with_reason() {
  "$FIRESTEEL" why pi || true
  die "$1"
}

play() {
  local leader
  step "Starting three replicas"
  start_replicas
  "$FIRESTEEL" shards --install demo

  step "Submitting Spark Pi"
  submit_pi
  # Pulling Spark's image can take minutes.
  wait_for 900 "the driver has started, or failed to" runs_or_has_ended >/dev/null
  has_reached RunningHealthy || fail_with_reason "the driver did not start"

  leader=$({ "$FIRESTEEL" why pi || true; } | sed -n 's/^Owner:.*replica-//p')
  step "Killing replica-$leader, which leads it, with SIGKILL"
  SECONDS=0
  kill -KILL "${replicas[leader]}"
  wait "${replicas[leader]}" 2>/dev/null || true
  wait_for 60 "its shards have moved" are_balanced 2
  "$FIRESTEEL" shards --install demo

  step "Waiting for the result"
  wait "$submitter" || fail_with_reason "the job failed"
  grep 'Pi is roughly' "$work/driver.log" || [[ ${FIRESTEEL_NODE:-} == simulated ]] || die "the driver did not print Pi"
  wait_for 60 "its resources are released" has_reached ResourceReleased
  "$FIRESTEEL" why pi
}

on_given_cluster() {
  have kubectl || { "$HERE/tools.sh" control-plane && PATH=$ASSETS:$PATH; }
  work=$(mktemp -d)
  namespace=$(printf 'firesteel-demo-%04x%04x' $RANDOM $RANDOM)
  has_namespace=false
  created_crds=
  # A signal can arrive while a command's output is being discarded.
  exec 3>&1 4>&2
  trap 'leave_cluster >&3 2>&4' EXIT
  # Without these, a signal's exit code would be lost.
  trap 'exit 130' INT
  trap 'exit 143' TERM
  connect
  prepare_cluster
  play
}

# --------------------------------------------------- clusters of its own

on_real_node() {
  "$HERE/tools.sh" control-plane spark node
  "$HERE/images.sh" pause spark
  step "Starting a one-node cluster"
  start_node
  "$HERE/cluster.sh" exec "$HERE/demo.sh" --kubeconfig "$STATE/conf/admin.kubeconfig" --image "$SPARK_IMAGE"
}

on_kind() {
  if ! have kind || ! have kubectl; then
    "$HERE/tools.sh" kind
    PATH=$TOOLS/kind:$PATH
  fi
  work=$(mktemp -d)
  cluster=(--name "firesteel-demo-$$" --kubeconfig "$work/kubeconfig")
  trap 'kind delete cluster "${cluster[@]}"; rm -r "$work"' EXIT
  step "Starting a kind cluster"
  kind create cluster "${cluster[@]}" --wait 5m
  "$HERE/demo.sh" --kubeconfig "$work/kubeconfig" --image "$image"
}

on_simulated_node() {
  [[ $(uname) == Linux ]] || die "start Docker, or name a cluster: make demo DEMO_KUBECONFIG=FILE"
  build loadtest
  "$HERE/tools.sh" control-plane
  step "Using the SIMULATED kubelet, so Spark itself does not run: $1"
  # shellcheck disable=SC2016 # It is loadtest that sets KUBECONFIG, to the cluster that it starts.
  FIRESTEEL_NODE=simulated PATH=$ASSETS:$PATH "$TARGET/demo/loadtest" cluster -- \
    sh -c '"$0" --kubeconfig "$KUBECONFIG"' "$HERE/demo.sh"
}

on_own_cluster() {
  local obstacle
  obstacle=$(real_node_obstacle)
  case ${FIRESTEEL_NODE:-} in
    kind) on_kind ;;
    simulated) on_simulated_node "$obstacle" ;;
    "")
      if [[ -z $obstacle ]]; then on_real_node
      elif docker info >/dev/null 2>&1; then on_kind
      else on_simulated_node "Docker does not answer, and a real node is not possible, as $obstacle"
      fi
      ;;
    *) die "FIRESTEEL_NODE must be 'kind' or 'simulated', or unset" ;;
  esac
}

kubeconfig='' context='' image=''
while (($#)); do
  (($# >= 2)) || usage
  case $1 in
    --kubeconfig) kubeconfig=${2/#\~\//$HOME/} ;; # Zsh does not expand the tilde of NAME=~/FILE.
    --context) context=$2 ;;
    --image) image=$2 ;;
    *) usage ;;
  esac
  shift 2
done
[[ -n $kubeconfig || -z $context ]] || die "a context needs its kubeconfig: give DEMO_KUBECONFIG or --kubeconfig"
[[ $image != *[\"\\]* ]] || die "$image is not the name of an image"

if [[ -z ${FIRESTEEL_BINARY:-} ]]; then
  have cargo || die "install Rust, with rustup"
  step "Building and installing what is missing"
  build firesteel
  export FIRESTEEL_BINARY=$FIRESTEEL
fi
if [[ -n $kubeconfig ]]; then on_given_cluster; else on_own_cluster; fi
