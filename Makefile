PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt
SUITE ?= frame

.PHONY: demo test lint bench

demo: .venv/demo.stamp
	$(BIN)/nextlook demo --out demo-out

test: lint
	$(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev.stamp
	$(BIN)/python -m tests.bench $(SUITE)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(PIP) --editable '.[console,train]' >&2
	touch $@

.venv/dev.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(PIP) --editable '.[area,cluster,cnn,console,devices,logs]' --requirement requirements-dev.txt >&2
	touch $@
