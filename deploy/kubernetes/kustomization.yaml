# Needs KEDA, a default storage class and a node with an NVIDIA GPU (driver 580 or later). See docs/deployment.md.
#   deploy/new-secrets deploy/kubernetes/.env
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ripplewire

resources:
  - namespace.yaml
  - migrate.yaml
  - api.yaml
  - workers.yaml
  - scaling.yaml
  - stores.yaml
  - vllm.yaml
  - network.yaml

images:
  - name: ripplewire
    newName: registry.example.com/ripplewire  # where you pushed it
    newTag: 0.1.0

configMapGenerator:
  # Any other RIPPLEWIRE_* setting goes here too.
  - name: settings
    literals:
      - RIPPLEWIRE_QDRANT_URL=http://qdrant:6333
      - RIPPLEWIRE_LLM_URL=http://vllm:8000/v1
  # vLLM reads only this one, so that a change to another setting does not restart it.
  - name: model
    literals:
      - RIPPLEWIRE_LLM_MODEL=Qwen/Qwen3-4B-Instruct-2507

secretGenerator:
  - name: secrets
    envs: [.env]

patches:
  - path: every-pod.patch.yaml
    target: {kind: Deployment|StatefulSet|Job}
  - path: ripplewire.patch.yaml
    target: {labelSelector: "tier in (worker, app)"}
  - path: worker.patch.yaml
    target: {labelSelector: tier=worker}
