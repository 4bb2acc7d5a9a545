# Serves everything that is not pinned to the canary, unlabelled objects included.
labelSelector: track!=canary
