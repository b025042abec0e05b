apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vllm
spec:
  serviceName: vllm
  selector:
    matchLabels: {app: vllm}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
  template:
    metadata:
      labels: {app: vllm}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 4Gi}}]
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.32.0
          command: [vllm, serve]
          args: [
            $(MODEL), --host, 0.0.0.0, --port, "8000",
            --max-model-len, "8192", --generation-config, vllm, --enable-prefix-caching,
          ]
          env:
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            - name: MODEL
              valueFrom: {configMapKeyRef: {name: model, key: RIPPLEWIRE_LLM_MODEL}}
            - name: VLLM_API_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: VLLM_API_KEY}}
            - name: HF_TOKEN
              valueFrom: {secretKeyRef: {name: secrets, key: HF_TOKEN, optional: true}}
          volumeMounts:
            - {name: data, mountPath: /root/.cache}
            - {name: shm, mountPath: /dev/shm}
          startupProbe:
            httpGet: {path: /health, port: 8000}
            failureThreshold: 180  # The first start downloads the model.
          readinessProbe:
            httpGet: {path: /health, port: 8000}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /health, port: 8000}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 12Gi}
            limits: {memory: 24Gi, nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: vllm
spec:
  selector: {app: vllm}
  ports: [{port: 8000}]
