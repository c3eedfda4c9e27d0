# UNTESTED: no Docker engine has built this file. From the repository's root:
#   docker build --file config/Dockerfile --tag framewire .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY scripts/install-tools scripts/
RUN scripts/install-tools build
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libavcodec59 libavformat59 libavutil57 libswresample4 libswscale6 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system framewire \
    && install --directory --owner framewire /data /weights
COPY --from=build /usr/local/bin/framewire /usr/local/bin/
USER framewire
# Beyond loopback a token is needed. Without FRAMEWIRE_TOKEN, one is made and printed at each start.
ENV FRAMEWIRE_BIND=0.0.0.0:8080 FRAMEWIRE_DATA_DIR=/data HF_HUB_CACHE=/weights
VOLUME /data /weights
EXPOSE 8080
ENTRYPOINT ["framewire"]
CMD ["serve"]
