# From the project's root: docker build -f deploy/Dockerfile -t otelcol-lakehouse .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
# --build-arg DISTRO=otelcol-lakehouse-k8s puts the Kubernetes distro in its place.
ARG DISTRO=otelcol-lakehouse
RUN make bin/lakehouse "bin/$DISTRO" VERSION="$VERSION" \
    && if [ "$DISTRO" != otelcol-lakehouse ]; then mv "bin/$DISTRO" bin/otelcol-lakehouse; fi

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/lakehouse lakehouse
COPY --from=build /src/bin/ /usr/local/bin/
COPY examples/production.yaml /etc/lakehouse/collector.yaml
USER 10001
ENV BIND=0.0.0.0
# The journal lives here. Acknowledged records are lost with this volume until they are committed.
VOLUME /var/lib/lakehouse
# Sorts spill to /tmp. If the root is read-only, mount a volume there, and not a tmpfs.
EXPOSE 4317 4318 8888 13133
ENTRYPOINT ["otelcol-lakehouse"]
CMD ["--config", "/etc/lakehouse/collector.yaml"]
