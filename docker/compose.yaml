# Penstock before a sample API. From the repository's root:
#
#   docker compose -f docker/compose.yaml up --build
#   curl -i http://127.0.0.1:8080/
#
# Then edit docker/rules/penstock.yaml: the change applies when you save.
name: penstock

services:
  penstock:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    ports:
      # "80:8080" serves other machines too.
      - 127.0.0.1:8080:8080
    volumes:
      # The folder, not the file: editors save by renaming, and a mounted file stays the old one.
      - ./rules:/etc/penstock:ro
      # Keeps the counts when the container is replaced.
      - state:/var/lib/penstock
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than timeouts.drain, which is 30s. Docker's own 10s would cut the drain short.
    stop_grace_period: 35s
    # So that the API stops last, and can finish what Penstock is draining.
    depends_on: [api]
    restart: unless-stopped

  # Put your own service here. It publishes no port, so clients cannot go round Penstock.
  api:
    image: debian:bookworm-slim
    command: [perl, /sample-api, "0.0.0.0:3000"]
    volumes:
      - ./sample-api:/sample-api:ro
    user: "65534:65534"
    read_only: true

volumes:
  state:
