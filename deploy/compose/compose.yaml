# One container a role, on PostgreSQL and a Temporal server of their own, behind
# Caddy. docs/deploy.md has the steps.
name: refundgate

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # the default driver never rotates

x-gate: &gate
  <<: *service
  image: ${REFUNDGATE_IMAGE:-refundgate}
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 45s # a drain takes up to 30
  configs: [{source: refundgate, target: /etc/refundgate/refundgate.yaml}]
  networks: [front, store, temporal]
  depends_on:
    postgres: {condition: service_healthy}
    temporal-namespace: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/readyz"]
    interval: 5s
    start_period: 60s

x-reads: &reads
  DATABASE_URL: postgres://refundgate:${STORE_PASSWORD:?}@postgres:5432/refundgate?sslmode=disable
  ORDERS_TOKEN: ${ORDERS_TOKEN:?}
  PAYMENTS_READ_TOKEN: ${PAYMENTS_READ_TOKEN:?}

x-temporal-tools: &temporal-tools
  <<: *service
  image: temporalio/admin-tools:1.32.1
  restart: "no"
  entrypoint: [sh, /setup.sh]
  configs: [{source: temporal-setup, target: /setup.sh}]

services:
  api:
    <<: *gate
    command: [serve, --roles, api]
    environment: *reads

  ui:
    <<: *gate
    command: [serve, --roles, ui]
    environment: *reads

  worker:
    <<: *gate
    command: [serve, --roles, worker]
    environment:
      <<: *reads
      AUDIT_KEY: ${AUDIT_KEY:?}
    networks: [outbound, store, temporal]
    volumes: ["worker:/var/lib/refundgate"] # the last checkpoint, which shows a log that was cut short

  payout:
    <<: *gate
    command: [serve, --roles, payout]
    environment:
      <<: *reads
      PAYMENTS_WRITE_TOKEN: ${PAYMENTS_WRITE_TOKEN:?}
    networks: [outbound, store, temporal]

  proxy:
    <<: *service
    image: caddy:2.11.2
    environment:
      REFUNDGATE_HOST: ${REFUNDGATE_HOST:?}
    configs: [{source: caddy, target: /etc/caddy/Caddyfile}]
    volumes: ["certificates:/data"]
    networks: [front]
    ports: ["80:80", "443:443"]

  postgres:
    <<: *service
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      STORE_PASSWORD: ${STORE_PASSWORD:?}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      # Over TCP, which stays closed while databases.sql runs.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-tools
    command: [schema]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    networks: [store]
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    <<: *service
    image: temporalio/server:1.32.1
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?}
      NUM_HISTORY_SHARDS: "32" # fixed for good at the first start
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1 # all of its services are in this container
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs: [{source: temporal, target: /etc/temporal/dynamic.yaml}]
    networks: [store, temporal]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-tools
    command: [namespace]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: refundgate
    networks: [temporal]
    depends_on: [temporal]

  temporal-ui:
    <<: *service
    image: temporalio/ui:2.55.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: refundgate
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    networks: [operators, temporal]
    ports: ["127.0.0.1:8233:8080"] # it has no sign-in, and can cancel requests
    depends_on: [temporal]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
      - {source: alerts, target: /etc/prometheus/alerts.yaml}
    volumes: ["prometheus:/prometheus"]
    networks: [operators, temporal]
    ports: ["127.0.0.1:9090:9090"]

configs:
  refundgate: {file: refundgate.yaml}
  caddy: {file: Caddyfile}
  databases: {file: databases.sql}
  temporal: {file: temporal.yaml}
  temporal-setup: {file: temporal-setup.sh}
  prometheus: {file: prometheus.yaml}
  alerts: {file: ../monitoring/alerts.yaml}

networks:
  front: # the proxy, and the roles that it calls
  outbound: # for reaching the shop
  operators: # a port cannot be published from an internal network
  store: {internal: true}
  temporal: {internal: true}

volumes:
  certificates:
  postgres:
  prometheus:
  worker:
