apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {tier: app}
spec:
  # A job cannot be changed, so it is removed, and the next apply makes it anew.
  ttlSecondsAfterFinished: 60
  backoffLimit: 20
  template:
    metadata:
      labels: {app: migrate}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: ripplewire
          command:
            - sh
            - -ec
            - |
              ripplewire migrate
              ripplewire keys create $(ADMIN_KEY_NAME) --scope admin --from-env ADMIN_KEY
              ripplewire keys create $(METRICS_KEY_NAME) --scope read --from-env METRICS_KEY
          env:
            - name: ADMIN_KEY_NAME
              valueFrom: {secretKeyRef: {name: secrets, key: ADMIN_KEY_NAME}}
            - name: ADMIN_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: ADMIN_KEY}}
            - name: METRICS_KEY_NAME
              valueFrom: {secretKeyRef: {name: secrets, key: METRICS_KEY_NAME}}
            - name: METRICS_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: METRICS_KEY}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
