# One replica of each, on its own volume. For failover, use managed stores in their place.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
  template:
    metadata:
      labels: {app: redis}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: redis
          image: redis:7.4.12-alpine
          # "Accepted" means on disk, and a full Redis must refuse events instead of dropping them.
          # A rewrite in the binary form would keep erased stream entries.
          args: [
            redis-server, --requirepass, $(REDISCLI_AUTH),
            --appendonly, "yes", --appendfsync, always, --save, "", --aof-use-rdb-preamble, "no",
            --maxmemory, 2gb, --maxmemory-policy, noeviction,
          ]
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: secrets, key: REDIS_PASSWORD}}
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe:
            exec: {command: [sh, -c, "redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG"]}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}  # Rewriting the append-only file may double it.
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      securityContext:
        {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
      terminationGracePeriodSeconds: 60
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 512Mi}}]
      containers:
        - name: postgres
          image: postgres:17.12-bookworm
          # Each Ripplewire process may open 16 connections.
          args: [postgres, -c, max_connections=400, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
          env:
            - {name: POSTGRES_USER, value: ripplewire}
            - {name: PGDATA, value: /var/lib/postgresql/data/ledger}  # A volume's root is not empty.
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: secrets, key: POSTGRES_PASSWORD}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: shm, mountPath: /dev/shm}
          readinessProbe:
            exec: {command: [pg_isready, -h, 127.0.0.1, -p, "5432", -U, ripplewire]}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qdrant
spec:
  serviceName: qdrant
  selector:
    matchLabels: {app: qdrant}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
  template:
    metadata:
      labels: {app: qdrant}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: qdrant
          image: qdrant/qdrant:v1.20.2-unprivileged
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: QDRANT_API_KEY}}
          volumeMounts: [{name: data, mountPath: /qdrant/storage}]
          readinessProbe:
            httpGet: {path: /readyz, port: 6333}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 16Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: qdrant
spec:
  selector: {app: qdrant}
  ports: [{port: 6333}]
