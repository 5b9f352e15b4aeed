FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/onceward /usr/local/bin/
RUN install -d -m 0700 -o 10001 -g 10001 /data
USER 10001:10001
ENV ONCEWARD_DATA_DIR=/data ONCEWARD_LISTEN=0.0.0.0:7480 ONCEWARD_LOG_FORMAT=json
VOLUME /data
EXPOSE 7480 7481
ENTRYPOINT ["onceward"]
CMD ["serve"]
