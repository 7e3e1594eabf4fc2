# A cluster on one host: see docs/cluster.md. This file has not been tried.
#
#   export POSTGRES_PASSWORD=...    # letters and digits
#   docker compose run --rm init    # once
#   docker compose up --detach
#   docker compose logs front-1     # has the link to sign in

name: vedette

x-nats: &nats
  image: nats:2.9
  restart: unless-stopped
  command: >-
    --jetstream --store_dir /data --cluster_name vedette --cluster nats://0.0.0.0:6222
    --routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222

x-vedette: &vedette
  build: { context: .., args: { EXTRAS: cluster } }
  environment:
    VEDETTE_POSTGRES: postgresql://vedette:${POSTGRES_PASSWORD:?}@postgres/vedette
    VEDETTE_NATS: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    VEDETTE_SHARED: /data/shared
  volumes: ["shared:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    nats-1: { condition: service_started }
    nats-2: { condition: service_started }
    nats-3: { condition: service_started }
  restart: unless-stopped

services:
  postgres:
    image: postgres:15
    environment: { POSTGRES_USER: vedette, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}" }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1], interval: 2s, retries: 30 }
    restart: unless-stopped
  nats-1: { <<: *nats, entrypoint: [/nats-server, --server_name, nats-1], volumes: ["nats-1:/data"] }
  nats-2: { <<: *nats, entrypoint: [/nats-server, --server_name, nats-2], volumes: ["nats-2:/data"] }
  nats-3: { <<: *nats, entrypoint: [/nats-server, --server_name, nats-3], volumes: ["nats-3:/data"] }

  init:
    <<: *vedette
    command: cluster init
    profiles: [once]
    restart: "no"
  worker:
    <<: *vedette
    command: cluster worker --host 0.0.0.0
    deploy: { replicas: 2 }
    stop_grace_period: 1m
  front-1:
    <<: *vedette
    command: cluster front --host 0.0.0.0 --mqtt-port 1883
    ports: ["127.0.0.1:8470:8470", "127.0.0.1:1883:1883"]
  front-2:
    <<: *vedette
    command: cluster front --host 0.0.0.0 --mqtt-port 1883
    ports: ["127.0.0.1:8471:8470", "127.0.0.1:1884:1883"]

volumes: { postgres: {}, nats-1: {}, nats-2: {}, nats-3: {}, shared: {} }
