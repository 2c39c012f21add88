# The service on one Docker host. Its variables come from `.env`: see docs/operating.md.
name: repair-bot

x-settings: &settings
  REPAIR_BOT_DATABASE_URL: postgresql://bot@postgres:5432/bot
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  REPAIR_BOT_BROKER_URL: redis://redis:6379/0
  REPAIR_BOT_SETTINGS: ${REPAIR_BOT_SETTINGS:-}
  REPAIR_BOT_PUBLIC_URL: ${REPAIR_BOT_PUBLIC_URL:-}
  REPAIR_BOT_FORGE_URL: ${REPAIR_BOT_FORGE_URL:-}
  REPAIR_BOT_FORGE_REPOSITORIES: ${REPAIR_BOT_FORGE_REPOSITORIES:-}
  REPAIR_BOT_FORGE_FORK: ${REPAIR_BOT_FORGE_FORK:-}
  REPAIR_BOT_FORGE_DRY_RUN: ${REPAIR_BOT_FORGE_DRY_RUN:-}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 60s

x-bot: &bot
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment: *settings
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-config: &config ./config:/etc/repair-bot:ro

x-runner: &runner
  <<: *bot
  command: [repair-bot, worker]
  environment:
    <<: *settings
    REPAIR_BOT_MACHINE_PYTHON: python3
    REPAIR_BOT_MACHINE_READ_TOKEN: ${REPAIR_BOT_MACHINE_READ_TOKEN:-}
    REPAIR_BOT_MACHINE_READ_TOKEN_URL: ${REPAIR_BOT_MACHINE_READ_TOKEN_URL:-}
    REPAIR_BOT_MODEL_URL: ${REPAIR_BOT_MODEL_URL:-}
    REPAIR_BOT_MODEL_NAME: ${REPAIR_BOT_MODEL_NAME:-}
    REPAIR_BOT_MODEL_API_KEY: ${REPAIR_BOT_MODEL_API_KEY:-}
  # Docker's defaults forbid the namespaces and the /proc mount that bubblewrap needs.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  healthcheck: &worker-check
    <<: *checks
    test: [CMD, repair-bot, worker, --check]

x-tensorrt-llm: &tensorrt-llm nvcr.io/nvidia/tensorrt-llm/release:${TENSORRT_LLM_TAG:-1.3.0rc5}

x-gpu-limits: &gpu-limits
  shm_size: 8gb
  ulimits: { memlock: -1, stack: 67108864 }

services:
  web:
    <<: *bot
    command: [repair-bot, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      REPAIR_BOT_WEBHOOK_SECRET: ${REPAIR_BOT_WEBHOOK_SECRET:-}
      REPAIR_BOT_API_TOKEN: ${REPAIR_BOT_API_TOKEN:-}
      REPAIR_BOT_DASHBOARD_PASSWORD: ${REPAIR_BOT_DASHBOARD_PASSWORD:-}
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    volumes: [*config]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")

  # The only service that can write to the forge. It runs no code of a repository.
  forge:
    <<: *bot
    command: [repair-bot, worker, --forge]
    environment:
      <<: *settings
      REPAIR_BOT_TOKEN: ${REPAIR_BOT_TOKEN:-}
      REPAIR_BOT_APP_ID: ${REPAIR_BOT_APP_ID:-}
      REPAIR_BOT_APP_KEY_FILE: ${REPAIR_BOT_APP_KEY_FILE:-}
      REPAIR_BOT_TRACKER_TOKEN: ${REPAIR_BOT_TRACKER_TOKEN:-}
    volumes: [*config, "./secrets:/run/secrets/repair-bot:ro", "forge:/data"]
    healthcheck: *worker-check

  beat:
    <<: *bot
    command: [repair-bot, beat]
    volumes: [*config]
    healthcheck:
      <<: *checks
      test: [CMD, repair-bot, beat, --check]

  runner:
    <<: *runner
    build:
      context: .
      args:
        TEST_PACKAGES: ${TEST_PACKAGES:-pytest}
    volumes: [*config, "runner:/data"]

  gpu-runner:
    <<: [*runner, *gpu-limits]
    profiles: [gpu]
    build:
      context: .
      args:
        BASE: *tensorrt-llm
        TEST_PACKAGES: ${TEST_PACKAGES:-pytest}
    # NVIDIA's runtime covers part of /proc. Linux then mounts a new one for bubblewrap only if
    # a whole one is mounted too. It lies in a folder that the bot's user cannot enter.
    volumes: [*config, "gpu-runner:/data", "whole-proc:/root-only/proc:nocopy"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  # Set REPAIR_BOT_MODEL_URL=http://model:8000/v1 for the runners to use it.
  model:
    <<: *gpu-limits
    profiles: [model]
    image: *tensorrt-llm
    restart: unless-stopped
    command:
      [trtllm-serve, "${MODEL:-Qwen/Qwen2.5-Coder-7B-Instruct}", --host, 0.0.0.0, --port, "8000"]
    environment:
      HF_TOKEN: ${HF_TOKEN:-}
    volumes: ["models:/root/.cache/huggingface"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["${MODEL_GPU:-0}"], capabilities: [gpu] }]
    healthcheck:
      <<: *checks
      start_period: 30m
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health")

  # Keeps nothing: a job whose message is lost is announced again. Only the other services reach it.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --protected-mode, "no"]
    healthcheck:
      interval: 5s
      test: [CMD, redis-cli, ping]

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: bot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      interval: 5s
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bot]

volumes:
  forge:
  gpu-runner:
  models:
  postgres:
  runner:
  whole-proc:
    driver_opts: { type: proc, device: proc, o: "nosuid,nodev,noexec" }
