apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: {tier: app}
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, serve, --host, 0.0.0.0, --port, "8765"]
          ports: [{name: http, containerPort: 8765}]
          # Not /healthz: with PostgreSQL or the workers away, the API must stay in service to accept events.
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 3
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports: [{name: http, port: 8765, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: api}
