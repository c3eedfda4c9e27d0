# UNTESTED: no Docker engine has run this file.
# A server on port 8080, a relay on 8081 and two workers. With TOKEN and NATS_TOKEN set to long random strings:
#   docker compose --file config/compose.yaml up --build

x-framewire: &framewire
  build: { context: .., dockerfile: config/Dockerfile }
  restart: unless-stopped
  depends_on: [nats]

x-nats: &nats
  FRAMEWIRE_NATS: nats://${NATS_TOKEN:?set it}@nats:4222

services:
  nats:
    image: nats:2
    command: ["--jetstream", "--store_dir", "/data", "--auth", "${NATS_TOKEN:?set it}"]
    restart: unless-stopped

  server:
    <<: *framewire
    environment:
      <<: *nats
      FRAMEWIRE_TOKEN: ${TOKEN:?set it}
      FRAMEWIRE_WORKER_URL: http://server:8080
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data", "weights:/weights"]

  worker:
    <<: *framewire
    command: [worker]
    environment: *nats
    volumes: ["weights:/weights"]
    deploy: { replicas: 2 }

  relay:
    <<: *framewire
    command: [relay]
    environment: *nats
    ports: ["127.0.0.1:8081:8080"]

volumes:
  data:
  weights:
