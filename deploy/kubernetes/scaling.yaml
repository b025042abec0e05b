# KEDA reads each backlog from its store, so scaling needs no Prometheus. None scales to zero, since each kind of worker
# also sweeps for lost work. The hosts are named in full because KEDA runs in another namespace.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ingest
spec:
  scaleTargetRef: {name: ingest}
  minReplicaCount: 2
  maxReplicaCount: 4  # Commits take turns, so more would only wait.
  triggers:
    - type: redis-streams
      metadata:
        address: redis.ripplewire.svc:6379
        passwordFromEnv: REDIS_PASSWORD
        stream: ripplewire:events
        streamLength: "20000"  # Recorded entries are deleted, so the length is the backlog.
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: answer
spec:
  scaleTargetRef: {name: answer}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      metadata:
        host: postgres.ripplewire.svc
        port: "5432"
        dbName: ripplewire
        userName: ripplewire
        passwordFromEnv: POSTGRES_PASSWORD
        sslmode: disable
        query: SELECT count(*) FROM questions WHERE status IN ('queued', 'running')
        targetQueryValue: "32"  # RIPPLEWIRE_ANSWER_CONCURRENCY
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: extract
spec:
  scaleTargetRef: {name: extract}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: postgresql
      metadata:
        host: postgres.ripplewire.svc
        port: "5432"
        dbName: ripplewire
        userName: ripplewire
        passwordFromEnv: POSTGRES_PASSWORD
        sslmode: disable
        query: SELECT count(*) FROM reports WHERE status IN ('queued', 'running')
        targetQueryValue: "20"
