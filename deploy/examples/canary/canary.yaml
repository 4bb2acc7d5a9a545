# Runs the next version beside the stable release. docs/multi-tenancy.md has the steps.
labelSelector: track=canary
