# Serves everything that is not pinned to the canary, unlabelled objects included:
#   helm install stable charts/firesteel -n spark -f deploy/examples/canary/stable.yaml
labelSelector: track!=canary
