# The operator in the namespace `firesteel`, serving the namespace `default`. Apply crds/ first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - operator.yaml
images:
  # Set newName to where you pushed the image.
  - name: firesteel
    newName: firesteel
