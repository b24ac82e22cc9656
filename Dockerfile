# Targets: sidecar, operator, embedder and example. `make images` builds and pushes them.
# The project's own code is the last layer of each, so a change to it leaves libraries and models cached.
ARG BASE=python:3.12-slim

FROM ${BASE} AS base
ENV HOME=/tmp USER=likewise PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
LABEL org.opencontainers.image.licenses=Apache-2.0
# The base image ships no bytecode, and a read-only root could never keep any: every start would compile.
# pip compiles all that it installs.
RUN python -m compileall -q -x 'site-packages|/tests?/|lib2to3' "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY requirements.lock images/gpu.lock /locks/

FROM base AS lists
COPY pyproject.toml requirements.lock /project/
COPY images/requirements.py /project/images/
RUN for part in sidecar operator embedder; do python /project/images/requirements.py $part > /$part-cpu.txt || exit; done \
    && python /project/images/requirements.py embedder cuda > /embedder-cuda.txt

FROM base AS code
RUN pip install hatchling
COPY . /project
RUN pip install --no-deps --no-build-isolation --no-warn-script-location --prefix /installed /project

FROM base AS sidecar-libraries
COPY --from=lists /sidecar-cpu.txt /locks/
RUN pip install --constraint /locks/requirements.lock --requirement /locks/sidecar-cpu.txt

FROM sidecar-libraries AS sidecar
COPY --from=code /installed /usr/local
USER 65532:65532
ENTRYPOINT ["likewise"]

FROM sidecar-libraries AS operator
COPY --from=lists /operator-cpu.txt /locks/
RUN pip install --constraint /locks/requirements.lock --requirement /locks/operator-cpu.txt
COPY --from=code /installed /usr/local
USER 65532:65532
ENTRYPOINT ["likewise"]

FROM base AS embedder
# cpu or cuda.
ARG DEVICE=cpu
COPY --from=lists /embedder-${DEVICE}.txt /locks/
RUN pip install --constraint /locks/requirements.lock --constraint /locks/gpu.lock --requirement /locks/embedder-${DEVICE}.txt
ENV LIKEWISE_CACHE_DIR=/models/graphs HF_HOME=/models/hub
# Hugging Face names, with or without @revision. Empty means the default, and MODEL=none leaves all models out.
ARG MODEL=""
ARG VERIFIER=""
# This is `likewise embedder --prepare`, on only the files that it needs.
COPY core/likewise/__init__.py core/likewise/errors.py core/likewise/models.py /prepare/likewise/
COPY cli/likewise_cli/embedder.py /prepare/command.py
COPY protos embedder telemetry /prepare/
RUN mkdir /models && if [ "$MODEL" != none ]; then cd /prepare && python -c 'import command, typer; typer.run(command.embedder)' \
    --prepare --device "$DEVICE" ${MODEL:+--model "$MODEL"} ${VERIFIER:+--verifier "$VERIFIER"}; fi \
    && chmod -R a+rX /models && rm -r /prepare
COPY --from=code /installed /usr/local
USER 65532:65532
ENTRYPOINT ["likewise"]

FROM base AS example
RUN pip install --constraint /locks/requirements.lock openai
COPY examples/quickstart/*.py /app/
WORKDIR /app
USER 65532:65532
