# Those without a count of replicas get it from scaling.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
  labels: {tier: worker}
spec:
  selector:
    matchLabels: {app: ingest}
  template:
    metadata:
      labels: {app: ingest}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, worker, ingest]
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: index
  labels: {tier: worker}
spec:
  replicas: 2  # One writes at a time. Both serve searches.
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, worker, index]
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: answer
  labels: {tier: worker}
spec:
  selector:
    matchLabels: {app: answer}
  template:
    metadata:
      labels: {app: answer}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, worker, answer]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: extract
  labels: {tier: worker}
spec:
  selector:
    matchLabels: {app: extract}
  template:
    metadata:
      labels: {app: extract}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, worker, extract]
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 6Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: watch
  labels: {tier: worker}
spec:
  replicas: 2
  selector:
    matchLabels: {app: watch}
  template:
    metadata:
      labels: {app: watch}
    spec:
      containers:
        - name: ripplewire
          command: [ripplewire, worker, watch]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
