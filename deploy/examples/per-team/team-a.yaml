# One team's install, with Roles only:
#   helm install team-a charts/firesteel -n team-a -f deploy/examples/per-team/team-a.yaml --set image.repository=...
labelSelector: team=a

workloadResources:
  namespaces:
    create: false
    data: [team-a, team-a-staging]

operatorRbac:
  clusterRole: {create: false}
  clusterRoleBinding: {create: false}
  role: {create: true}
  roleBinding: {create: true}

allow:
  serviceAccounts: [spark]
  images: ["registry.example.com/team-a/*"]
  hosts: ["*.team-a.example.com"]

# This one is cluster-scoped, so an administrator must install the release.
admissionPolicy:
  create: true
  label: {key: team, value: a}
  required: true
