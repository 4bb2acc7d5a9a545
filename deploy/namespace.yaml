apiVersion: v1
kind: Namespace
metadata:
  name: firesteel
  labels:
    pod-security.kubernetes.io/enforce: restricted
