PYTHON ?= python3
BIN := .venv/bin
CLIENTS := tests/clients
# The SDKs are large, and build sooner unoptimised.
GO_BUILD := go -C $(CLIENTS)/go build -buildvcs=false -gcflags 'github.com/...=-N -l'
PROTOC = $(BIN)/python -m grpc_tools.protoc -Iprotos protos/likewise_protos/*.proto \
	--plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1)

# Images. REGISTRY has no default. For kind: PUSH="kind load docker-image". IMAGES may add embedder-gpu.
TAG ?= $(shell sed -n 's/^appVersion: //p' charts/likewise/Chart.yaml)
IMAGES ?= sidecar operator embedder example
BUILD ?= docker build --tag
PUSH ?= docker push
NEED_REGISTRY = $(if $(REGISTRY),,$(error Set REGISTRY, as in: make $@ REGISTRY=registry.example.com/team))

.PHONY: images e2e serve demo test test-clients train test-training check format protos lock bench

serve: .venv/installed
	@exec $(BIN)/likewise serve $(ARGS)

demo: .venv/installed
	@$(BIN)/likewise demo

test: .venv/installed .tools/python/installed
	$(BIN)/likewise embedder --prepare --device cpu
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-clients: .venv/installed .tools/python/installed $(CLIENTS)/node/node_modules .tools/java/classpath
	$(GO_BUILD) -o $(CURDIR)/.tools/go/ ./...
	$(GO_BUILD) -o $(CURDIR)/.tools/go/openai-https-only -modfile https-only.mod ./openai
	$(BIN)/likewise embedder --prepare --device cpu
	$(BIN)/pytest -m clients $(CLIENTS) $(ARGS)

train: .venv/training
	$(BIN)/python -m training $(ARGS)

test-training: .venv/training
	$(BIN)/mypy --strict --package training
	$(BIN)/pytest -m training tests/training $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks.latency $(ARGS)

images:
	$(NEED_REGISTRY)
	$(MAKE) $(addprefix image-,$(IMAGES))

image-%:
	$(NEED_REGISTRY)
	$(BUILD) $(REGISTRY)/likewise-$*:$(TAG) -f Dockerfile . --target $(*:-gpu=) \
		$(if $(filter %-gpu,$*),--build-arg DEVICE=cuda) $(BUILD_ARGS)
	$(PUSH) $(REGISTRY)/likewise-$*:$(TAG)

e2e: .venv/installed
	$(NEED_REGISTRY)
	E2E_REGISTRY=$(REGISTRY) E2E_TAG=$(TAG) E2E_VALUES=$(VALUES) $(BIN)/pytest -m e2e tests/e2e --exitfirst --verbose $(ARGS)

check: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	fresh=$$(mktemp -d) && trap 'rm -r $$fresh' EXIT && $(call PROTOC,$$fresh) && \
		for file in $$fresh/likewise_protos/*; do cmp $$file protos/likewise_protos/$${file##*/} || exit; done

format: .venv/installed
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

protos:
	$(call PROTOC,protos)

lock:
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile --quiet --python-platform x86_64-manylinux_2_28 --python-version 3.12 --no-header \
		--no-annotate --extra gpu --constraint requirements.lock pyproject.toml | grep '^nvidia' > images/gpu.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		$(CLIENTS)/python/requirements.in -o $(CLIENTS)/python/requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-deps --requirement requirements.lock --editable .
	touch $@

.venv/training: .venv/installed
	$(BIN)/pip install --constraint requirements.lock --editable '.[training]'
	touch $@

.tools/python/installed: $(CLIENTS)/python/requirements.lock | .venv/installed
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D) install --quiet --no-deps --no-compile --requirement $<
	touch $@

$(CLIENTS)/node/node_modules: $(CLIENTS)/node/package.json
	cd $(@D) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

.tools/java/classpath: $(CLIENTS)/java/pom.xml
	mvn --batch-mode --quiet --file $< dependency:build-classpath -Dmdep.outputFile=$(CURDIR)/$@
	touch $@
