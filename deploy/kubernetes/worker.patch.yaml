apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: ripplewire
          livenessProbe:
            exec: {command: [python, worker_health.py]}
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 20
            # Longer than a step may wait for the model.
            failureThreshold: 12
