# Runs the next version beside the stable release. docs/multi-tenancy.md has the steps.
# If the install has a selector already, keep it: team=a,track=canary.
labelSelector: track=canary
