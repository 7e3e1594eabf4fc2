PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
KERNELS := $(shell grep -rl core.kernels src --include='*.py')
PEERS := build/peers
PINS := tests/e2e/peers/versions

.PHONY: setup demo test test-slow test-cluster test-peers test-install test-arm fuzz lint bench screenshot lock

setup: .venv/tools .venv/kernels

.venv/product: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Vedette needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --constraint requirements.lock --editable .
	touch $@

.venv/tools: .venv/product
	$(PIP) --requirement requirements.lock
	touch $@

# Kernels compiled from earlier source are never used again, and would pile up.
.venv/kernels: $(KERNELS) | .venv/product
	find src -name '*.nb[ic]' -delete
	$(BIN)/python -m compileall -q src
	touch $@

# ThingsBoard's client brings its own paho, which would overwrite Vedette's. So the tests keep it apart.
# It would install mmh3 by itself when imported.
build/thingsboard: | .venv/product
	$(PIP) --target $@ tb-mqtt-client==1.13.14 mmh3

# The demo says what it can't show without this, so a system that lacks one of its wheels goes on.
.venv/vision: .venv/product
	-$(PIP) --constraint requirements.lock --only-binary :all: --editable '.[vision]' && touch $@

demo: .venv/vision .venv/kernels
	$(BIN)/vedette demo $(ARGS)

test: setup build/thingsboard
	$(BIN)/vedette compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow and not cluster and not peers" $(ARGS)

test-slow: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "slow and not peers" $(ARGS)

test-cluster: setup
	$(BIN)/pytest -m cluster $(ARGS)

# Home Assistant and ESPHome need a newer Python than Vedette does, and each pins its own libraries.
$(PEERS)/conda/installed:
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge python=3.14.8 ntfy=2.21.0
	touch $@

$(PEERS)/%/installed: $(PINS)/%.txt $(PEERS)/conda/installed | .venv/tools
	$(BIN)/uv venv --quiet --allow-existing --python $(PEERS)/conda/bin/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --requirement $<
	touch $@

$(PEERS)/node-red/installed:
	npm install --loglevel error --no-audit --no-fund --ignore-scripts --prefix $(@D) node-red@4.1.18 node-red-contrib-influxdb@0.7.0
	touch $@

test-peers: setup $(patsubst %,$(PEERS)/%/installed,home-assistant esphome node-red)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m peers $(ARGS)

test-install: setup
	$(BIN)/python -m tests.e2e.installed

# About ten minutes, on Debian with qemu-user and mmdebstrap.
test-arm: setup
	tests/e2e/arm/install.sh build/arm
	$(BIN)/python -m tests.e2e.arm.main_job build/arm/venv/bin/python

# About a quarter of an hour, on Linux. FUZZ_SECONDS and FUZZ_EXAMPLES make it longer.
fuzz: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock --group fuzz
	$(BIN)/python -m tests.fuzz.parsers $(ARGS)
	$(BIN)/python -m tests.fuzz.api
	$(BIN)/python -m tests.fuzz.short_cut
	$(BIN)/python -m tests.e2e.whole_site.machine

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

screenshot: setup
	$(BIN)/python -m docs.screenshot

lock: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock
	for wanted in $(PINS)/*.in; do \
		$(BIN)/uv pip compile $$wanted --python-version 3.14.8 --no-header --no-annotate --quiet --output-file $${wanted%.in}.txt || exit; \
	done
