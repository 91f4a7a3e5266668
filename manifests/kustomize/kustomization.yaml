# Installs the rendered chart in the namespace below. Copy this folder, then:
#
#   helm template queue-metrics-adapter manifests/chart -f values.yaml > FOLDER/adapter.yaml
#   kubectl create namespace autoscaling
#   kubectl apply --server-side -k FOLDER
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: autoscaling

resources:
  - adapter.yaml

# Transformers run after the namespace is set.
transformers:
  - namespace-fixes.yaml
