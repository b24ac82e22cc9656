PYTHON ?= python3
BIN := .venv/bin
PROTOC = $(BIN)/python -m grpc_tools.protoc -Iprotos protos/likewise_protos/*.proto \
	--plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1)

.PHONY: serve demo test check format protos lock bench

serve: .venv/installed
	@exec $(BIN)/likewise serve $(ARGS)

demo: .venv/installed
	@$(BIN)/likewise demo

test: .venv/installed
	$(BIN)/pytest $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks.latency $(ARGS)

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

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-deps --requirement requirements.lock --editable .
	touch $@
