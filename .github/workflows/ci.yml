name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  checks:
    name: Checks and tests
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: .ci/run

  clients:
    name: Clients in Node, Go and Java
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/setup-node@v6
        with: {node-version: "24"}
      - uses: actions/setup-go@v6
        with: {go-version-file: tests/clients/go/go.mod, cache: false}
      - uses: actions/setup-java@v5
        with: {distribution: temurin, java-version: "17"}
      - run: make test-clients

  qdrant:
    name: The store on a Qdrant server
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    services:
      qdrant:
        # The chart's qdrant.image. A test keeps the two alike.
        image: qdrant/qdrant:v1.20.2-unprivileged
        ports: ["6333:6333", "6334:6334"]
        env:
          QDRANT__SERVICE__API_KEY: for-this-job-only-and-guarding-nothing
          QDRANT__SERVICE__JWT_RBAC: "true"
          QDRANT__SERVICE__GRPC_PORT: "6334"
          QDRANT__TELEMETRY_DISABLED: "true"
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - name: Wait for Qdrant
        run: curl --fail --retry 60 --retry-delay 1 --retry-all-errors --max-time 5 http://127.0.0.1:6333/readyz
      - name: Run the contract tests, and fail if any is skipped
        env:
          QDRANT_URL: http://127.0.0.1:6334
          QDRANT_API_KEY: for-this-job-only-and-guarding-nothing
        run: |
          make test ARGS="tests/store/test_contract.py -k server --verbose --junitxml=$RUNNER_TEMP/contract.xml"
          grep --quiet ' skipped="0"' "$RUNNER_TEMP/contract.xml"

  e2e:
    name: End to end on kind, with ${{ matrix.index }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - index: the embedded index
            values: "qdrant: {embedded: true}"
          - index: Qdrant
            values: "qdrant: {embedded: false, persistence: {enabled: true}}"
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - name: Make room for the images, which Docker and the node each keep
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: azure/setup-helm@v5
        with: {version: v4.2.0}
      - uses: helm/kind-action@v1.14.0
        with:
          version: v0.31.0
          node_image: kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48
          kubectl_version: v1.34.3
          # The name that `kind load` assumes.
          cluster_name: kind
          wait: 180s
      - run: make images REGISTRY=localhost TAG=ci PUSH="kind load docker-image"
      - name: Check that the sidecar starts from bytecode
        run: |
          docker run --rm --read-only --entrypoint python localhost/likewise-sidecar:ci \
            -v -c 'import likewise_cli.main, likewise_sidecar.app, likewise_store.store' 2> "$RUNNER_TEMP/imports"
          if grep '^# code object from .*\.py$' "$RUNNER_TEMP/imports"; then exit 1; fi
      - name: Run the journey
        env:
          OVERRIDES: ${{ matrix.values }}
        run: |
          echo "$OVERRIDES" > "$RUNNER_TEMP/values.yaml"
          make e2e REGISTRY=localhost TAG=ci VALUES="$RUNNER_TEMP/values.yaml"
