# Mockyard with PostgreSQL and Redis. docs/kubernetes.md shows how to make the three secrets in docker/.env.
# The passwords go into URLs as they are, so use only letters and digits.
name: mockyard

services:
  mockyard:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      MOCKYARD_DATABASE_URL: postgres://mockyard:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/mockyard
      MOCKYARD_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379
      MOCKYARD_BOOTSTRAP_TOKEN: ${MOCKYARD_BOOTSTRAP_TOKEN:?set it in docker/.env}
      MOCKYARD_PUBLIC_URL: ${MOCKYARD_PUBLIC_URL:-}
    ports:
      - 127.0.0.1:7700:7700
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than the service's 30 s for requests under way. Its health check is the image's.
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  postgres:
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: mockyard
      POSTGRES_DB: mockyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that the image runs while it makes the database has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mockyard]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7.2-bookworm
    # With these, no answered call is lost when Redis or its machine restarts.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in docker/.env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    volumes:
      - redis:/data
    healthcheck:
      # redis-cli succeeds even when the answer is an error, such as LOADING.
      test: [CMD-SHELL, redis-cli ping | grep -qx PONG]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  data:
  postgres:
  redis:
