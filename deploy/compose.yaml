# Onceward on PostgreSQL, with Caddy in front of the dashboard at https://localhost:7443.
# docs/deployment.md says how to make the three secrets.
name: onceward

services:
  onceward:
    build: ..
    environment:
      ONCEWARD_DATABASE_URL: postgres://onceward:${DATABASE_PASSWORD:?}@postgres/onceward
      ONCEWARD_MASTER_KEY: ${ONCEWARD_MASTER_KEY:?}
      ONCEWARD_ADMIN_TOKEN: ${ONCEWARD_ADMIN_TOKEN:?}
      ONCEWARD_ADMIN_LISTEN: 0.0.0.0:7481
      ONCEWARD_ADMIN_BEHIND_TLS_PROXY: "true"
    ports:
      - 127.0.0.1:7480:7480
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    # A call that has left gets 90 seconds to be answered and recorded.
    stop_grace_period: 100s
    restart: unless-stopped

  dashboard:
    image: caddy:2
    command: caddy reverse-proxy --from localhost:7443 --to onceward:7481 --internal-certs
    ports:
      - 127.0.0.1:7443:7443
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: onceward
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, onceward]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
