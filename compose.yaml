# One gateway, one or more workers, and Postgres. See docs/deploying.md.
name: footnote

x-footnote: &footnote
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://footnote:${POSTGRES_PASSWORD:?Set it in .env, to letters and digits}@postgres/footnote
    FOOTNOTE_HOME: /data
    PORT: "8000"
  volumes:
    - models:/cache
    - ${DOCS_FOLDER:-./examples/handbook}:/docs:ro
  depends_on:
    postgres:
      condition: service_healthy

services:
  gateway:
    <<: *footnote
    command: [gateway]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *footnote
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: footnote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, to letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=footnote]
      interval: 3s
      retries: 20

volumes:
  database:
  models:
