# One image for the API, the migrations and every kind of worker. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t ripplewire:0.1.0 .
FROM python:3.11.16-slim-bookworm AS base
# The image holds this encoder, and the default judges and tagger. For another encoder, build with its name.
ARG ENCODER=sentence-transformers/all-MiniLM-L6-v2
ENV PATH=/opt/ripplewire/venv/bin:$PATH \
    XDG_CACHE_HOME=/opt/ripplewire/cache \
    RIPPLEWIRE_ENCODER=$ENCODER \
    RIPPLEWIRE_HOME=/tmp/ripplewire

FROM base AS build
# The language model runs in vLLM, so torch needs no CUDA, which would add gigabytes.
RUN python -m venv /opt/ripplewire/venv \
 && pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY . /source
RUN pip install --no-cache-dir /source
# Workers then start without the network, and on a read-only file system.
RUN python -c "from ripplewire.core import Core, Settings; c = Core(Settings()); c.encoder.encode(['ready']); c.reranker.relevance('ready', ['ready'])" \
 && python -c "from ripplewire.core import Core, Settings; from ripplewire.models.judging import Claim; m = Core(Settings()).extractor.models; m.tagger.tag(['Ready.']); m.judge.weigh([Claim(*['It is ready.'] * 3)], 0)" \
 && chmod -R a+rX /opt/ripplewire/cache

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin ripplewire
COPY --from=build /opt/ripplewire /opt/ripplewire
COPY --chmod=644 deploy/worker_health.py /opt/ripplewire/
WORKDIR /opt/ripplewire
USER 10001:10001
EXPOSE 8765
CMD ["ripplewire", "--help"]
