apiVersion: v1
kind: Namespace
metadata:
  name: ripplewire
  labels:
    pod-security.kubernetes.io/enforce: baseline
