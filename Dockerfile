# The bot gets an environment of its own, so that the base image's `python3` stays the
# interpreter of the repository under repair.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git git-lfs python3-venv \
    && rm -rf /var/lib/apt/lists/*

# What the repository's tests import, beyond what the base image has.
ARG TEST_PACKAGES=pytest
RUN python3 -m pip install --no-cache-dir --break-system-packages ${TEST_PACKAGES}

COPY . /tmp/source
RUN python3 -m venv /opt/repair-bot \
    && PIP_CONSTRAINT= /opt/repair-bot/bin/pip install --no-cache-dir \
        --constraint /tmp/source/requirements.lock /tmp/source \
    && ln -s /opt/repair-bot/bin/repair-bot /usr/local/bin/ \
    && rm -rf /tmp/source \
    && useradd --create-home --uid 10001 repair-bot \
    && install --directory --owner repair-bot /data \
    && install --directory --mode 0700 /root-only

USER repair-bot
WORKDIR /data
ENV REPAIR_BOT_HOME=/data
CMD ["repair-bot", "serve", "--host", "0.0.0.0"]
