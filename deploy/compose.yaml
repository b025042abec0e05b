# Ripplewire on one machine with an NVIDIA GPU. See docs/deployment.md.
#   deploy/new-secrets deploy/.env
#   docker compose -f deploy/compose.yaml up --build --wait
name: ripplewire

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

# Docker hands its client's proxy settings to every container, and a proxy cannot reach these names.
x-no-proxy: &no-proxy
  NO_PROXY: &direct localhost,127.0.0.1,qdrant,vllm,${NO_PROXY:-}
  no_proxy: *direct

x-settings: &settings
  <<: *no-proxy
  RIPPLEWIRE_DATABASE_URL: postgresql://ripplewire:${POSTGRES_PASSWORD:?run deploy/new-secrets}@postgres:5432/ripplewire
  RIPPLEWIRE_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/new-secrets}@redis:6379/0
  RIPPLEWIRE_QDRANT_URL: http://qdrant:6333
  RIPPLEWIRE_QDRANT_API_KEY: ${QDRANT_API_KEY:?run deploy/new-secrets}
  RIPPLEWIRE_LLM_URL: ${LLM_URL:-http://vllm:8000/v1}
  RIPPLEWIRE_LLM_API_KEY: ${VLLM_API_KEY:?run deploy/new-secrets}
  RIPPLEWIRE_LLM_MODEL: &model ${LLM_MODEL:-Qwen/Qwen3-4B-Instruct-2507}

x-ripplewire: &ripplewire
  <<: *service
  image: ripplewire:0.1.0
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment: *settings
  # Any other RIPPLEWIRE_* setting goes in this file.
  env_file: [{path: settings.env, required: false}]
  # Nothing waits for Qdrant or vLLM: events are recorded without them, and questions wait.
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *ripplewire
  healthcheck:
    test: [CMD, python, worker_health.py]
    interval: 20s
    timeout: 20s
    start_period: 2m

services:
  migrate:
    <<: *ripplewire
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: "no"
    command:
      - sh
      - -ec
      - |
        ripplewire migrate
        ripplewire keys create ${ADMIN_KEY_NAME:?run deploy/new-secrets} --scope admin --from-env ADMIN_KEY
        ripplewire keys create ${METRICS_KEY_NAME:?run deploy/new-secrets} --scope read --from-env METRICS_KEY
    environment:
      <<: *settings
      ADMIN_KEY: ${ADMIN_KEY:?run deploy/new-secrets}
      METRICS_KEY: ${METRICS_KEY:?run deploy/new-secrets}
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *ripplewire
    command: [ripplewire, serve, --host, 0.0.0.0, --port, "8765"]
    # It speaks plain HTTP. Put a proxy with TLS in front of it before you set API_ADDRESS to a public address.
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8765}:8765"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:8765/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 1m

  ingest:
    <<: *worker
    command: [ripplewire, worker, ingest]
    deploy: {replicas: 2}

  index:
    <<: *worker
    command: [ripplewire, worker, index]

  answer:
    <<: *worker
    command: [ripplewire, worker, answer]
    deploy: {replicas: 2}

  extract:
    <<: *worker
    command: [ripplewire, worker, extract]

  watch:
    <<: *worker
    command: [ripplewire, worker, watch]

  redis:
    <<: *service
    image: redis:7.4.12-alpine
    # "Accepted" means on disk, and a full Redis must refuse events instead of dropping them.
    # A rewrite in the binary form would keep erased stream entries.
    command: [
      redis-server, --requirepass, "${REDIS_PASSWORD:?run deploy/new-secrets}",
      --appendonly, "yes", --appendfsync, always, --save, "", --aof-use-rdb-preamble, "no",
      --maxmemory, 2gb, --maxmemory-policy, noeviction,
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/new-secrets}
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG"]
      interval: 5s
      start_period: 2m

  postgres:
    <<: *service
    image: postgres:17.12-bookworm
    # Each Ripplewire process may open 16 connections.
    command: [postgres, -c, max_connections=400, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: ripplewire
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/new-secrets}
    shm_size: 512mb
    stop_grace_period: 1m
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, ripplewire]
      interval: 5s
      start_period: 2m

  qdrant:
    <<: *service
    image: qdrant/qdrant:v1.20.2-unprivileged
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?run deploy/new-secrets}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: [qdrant:/qdrant/storage]
    healthcheck:
      # The image has neither curl nor wget.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"]
      interval: 10s
      start_period: 5m

  vllm:
    <<: *service
    image: vllm/vllm-openai:v0.32.0  # built for CUDA 13, which needs NVIDIA's driver 580 or later
    entrypoint: [vllm, serve]
    command: [
      *model, --host, 0.0.0.0, --port, "8000",
      --max-model-len, "8192", --generation-config, vllm, --enable-prefix-caching,
    ]
    environment:
      <<: *no-proxy
      VLLM_API_KEY: ${VLLM_API_KEY:?run deploy/new-secrets}
      VLLM_NO_USAGE_STATS: "1"
      HF_TOKEN: ${HF_TOKEN:-}
    shm_size: 4gb
    volumes: [models:/root/.cache]
    deploy:
      replicas: ${VLLM_REPLICAS:-1}
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:8000/health')"]
      interval: 15s
      timeout: 10s
      start_period: 30m  # The first start downloads the model.

volumes:
  redis:
  postgres:
  qdrant:
  models:
