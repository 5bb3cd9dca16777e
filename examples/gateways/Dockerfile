# From the root of the checkout:
#   docker build -f examples/gateways/Dockerfile -t sluicegate .
#   docker run -e SLUICEGATE_TOKEN -e SLUICEGATE_STORE -v "$PWD/limits:/etc/sluicegate:ro" -p 8080:8080 -p 8081:8081 sluicegate
# Mount the folder, not the file: a container doesn't see a mounted file that an editor has replaced.
FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p sluicegate-cli \
    && strip target/release/sluicegate \
    && mkdir /state

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/sluicegate /usr/local/bin/
COPY --from=build --chown=65532:65532 /state /state
USER 65532
ENV XDG_STATE_HOME=/state
EXPOSE 8080 8081
ENTRYPOINT ["sluicegate", "serve", "--config", "/etc/sluicegate", "--http", "0.0.0.0:8080", "--grpc", "0.0.0.0:8081"]
