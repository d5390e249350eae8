# Two pods a role, on your PostgreSQL and Temporal. docs/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: refundgate
labels:
  - pairs: {app.kubernetes.io/name: refundgate}
    includeTemplates: true

images:
  - {name: refundgate, newName: refundgate, newTag: 0.1.0} # where you pushed it

resources: [namespace.yaml, roles.yaml, ingress.yaml, network.yaml]

patches:
  - {path: pod.yaml, target: {kind: Deployment}}

# The name ends in a digest of the file, so a change to it rolls the pods.
configMapGenerator:
  - {name: refundgate, files: [refundgate.yaml]}
