# What the API, the workers and the migration job share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: ripplewire
          image: ripplewire
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          envFrom: [configMapRef: {name: settings}, configMapRef: {name: model}]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: secrets, key: POSTGRES_PASSWORD}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: secrets, key: REDIS_PASSWORD}}
            - name: RIPPLEWIRE_DATABASE_URL
              value: postgresql://ripplewire:$(POSTGRES_PASSWORD)@postgres:5432/ripplewire
            - name: RIPPLEWIRE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - name: RIPPLEWIRE_QDRANT_API_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: QDRANT_API_KEY}}
            - name: RIPPLEWIRE_LLM_API_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: VLLM_API_KEY}}
