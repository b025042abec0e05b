apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Service links would set variables such as VLLM_PORT, which the programs read as their own settings.
      enableServiceLinks: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
