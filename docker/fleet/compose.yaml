# Two instances that share one limit through Redis. From the repository's root:
#
#   docker compose -f docker/fleet/compose.yaml up --build
#   curl -i http://127.0.0.1:8081/
#   curl -i http://127.0.0.1:8082/
name: penstock-fleet

x-instance: &instance
  build:
    context: ../..
    dockerfile: docker/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than timeouts.drain, which is 30s.
  stop_grace_period: 35s
  # So that these stop last. Penstock starts and serves without either.
  depends_on: [api, redis]
  restart: unless-stopped

services:
  # Each has a state volume of its own.
  first:
    <<: *instance
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["./rules:/etc/penstock:ro", "first-state:/var/lib/penstock"]

  second:
    <<: *instance
    ports: ["127.0.0.1:8082:8080"]
    volumes: ["./rules:/etc/penstock:ro", "second-state:/var/lib/penstock"]

  # It has no password, so it publishes no port. Its log keeps the counts across its own restarts.
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --save, ""]
    volumes: ["redis-data:/data"]
    restart: unless-stopped

  api:
    extends: {file: ../compose.yaml, service: api}

volumes:
  first-state:
  second-state:
  redis-data:
