# Serves everything that is not pinned to the canary, unlabelled objects included.
# If the install has a selector already, keep it: team=a,track!=canary.
labelSelector: track!=canary
