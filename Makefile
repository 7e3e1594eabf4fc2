PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
KERNELS := $(shell grep -rl core.kernels src --include='*.py')

.PHONY: setup demo test lint bench lock

setup: $(READY) .venv/kernels

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Vedette needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --requirement requirements.lock --editable .
	touch $@

# Numba's cache misses a change to a function that a kernel calls in another file.
.venv/kernels: $(KERNELS) | $(READY)
	find src -name '*.nb[ic]' -delete
	touch $@

# ThingsBoard's client brings its own paho, which would overwrite Vedette's. So the tests keep it apart.
# It would install mmh3 by itself when imported.
build/thingsboard: | $(READY)
	$(BIN)/python -m pip install --quiet --target $@ tb-mqtt-client==1.13.14 mmh3

demo: setup
	$(BIN)/vedette demo $(ARGS)

test: setup
	$(BIN)/python -c 'from vedette.engine.warmup import warm_up; warm_up()'
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

lock: setup
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock
