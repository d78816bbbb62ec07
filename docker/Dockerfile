# From the repository's root: docker build -f docker/Dockerfile -t mockyard .

# The runtime's glibc must be no older than the builder's.
ARG BUILDER_IMAGE=rust:1.100-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 mockyard \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin mockyard \
    && install -d -o 10001 -g 10001 -m 0750 /data
COPY --from=builder /src/target/release/mockyard /usr/local/bin/mockyard
COPY LICENSE /usr/share/doc/mockyard/LICENSE

# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV MOCKYARD_LISTEN=0.0.0.0:7700 MOCKYARD_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 7700
# The image has no HTTP client.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/${MOCKYARD_LISTEN##*:} && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [[ $status == 200 ]]"]
ENTRYPOINT ["mockyard"]
CMD ["serve"]
