# From the root of a clone: docker build -f deploy/docker/Dockerfile -t howdah .
# The image runs `shell`, `fs` and `email` actions. For Hadoop's, copy /usr/bin/howdah into an image with its clients.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin howdah

FROM debian:bookworm-slim
# As process 1, tini reaps what actions leave behind. Health checks use curl.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 11000 --user-group --create-home --home-dir /var/lib/howdah howdah
COPY --from=build /src/target/release/howdah /usr/bin/howdah
USER 11000
# On this address, a server needs certificates or HOWDAH_INSECURE=true.
ENV HOWDAH_DATA=/var/lib/howdah HOWDAH_LISTEN=0.0.0.0:11000
VOLUME /var/lib/howdah
EXPOSE 11000
ENTRYPOINT ["tini", "--", "howdah"]
CMD ["dev"]
