# `pwwd serve`, for plain containers and for the Home Assistant add-on that config.json describes.
# The Supervisor builds from the manifest's own folder, which is why both are at the top.

FROM python:3.14-slim-trixie AS build
# Debian keeps only the newest build of a package, so a pinned version would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN python -m venv /opt/pwwd && /opt/pwwd/bin/pip install --no-cache-dir /source

FROM python:3.14-slim-trixie
COPY --from=build /opt/pwwd /opt/pwwd
RUN useradd --uid 10400 --user-group --home-dir /data --shell /usr/sbin/nologin pwwd \
    && install -d -o pwwd -g pwwd -m 700 /data/state /run/pwwd
ENV PATH=/opt/pwwd/bin:$PATH \
    XDG_CONFIG_HOME=/data/config \
    XDG_STATE_HOME=/data/state \
    XDG_RUNTIME_DIR=/run/pwwd
VOLUME /data
EXPOSE 10400
# It starts as root, who alone can read the add-on's options, and then becomes `pwwd`.
ENTRYPOINT ["python", "-m", "pwwd.daemon.container"]
