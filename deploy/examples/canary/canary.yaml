# Runs the next version beside the stable release:
#   helm install canary charts/firesteel -n spark -f deploy/examples/canary/canary.yaml --set image.tag=NEXT
#   firesteel rollout track=canary --percent 10 -n spark
labelSelector: track=canary
