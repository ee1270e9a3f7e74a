PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt
EXTRAS := area,cluster,cnn,console,devices,logs
# By file, so that each file's slow fixtures are made once.
PARALLEL ?= --numprocesses 2 --dist loadfile
SUITE ?= frame

.PHONY: demo test lint bench test-floors test-arm

demo: .venv/demo.stamp
	$(BIN)/nextlook demo --out demo-out

test: lint
	$(BIN)/pytest $(PARALLEL)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev.stamp
	$(BIN)/python -m tests.bench $(SUITE)

test-floors:
	$(PYTHON) -m venv --clear .venv-floors
	$(PYTHON) tests/platforms/floors.py > .venv-floors/floors.txt
	.venv-floors/bin/pip install --quiet --constraint .venv-floors/floors.txt \
		--editable '.[$(EXTRAS),test]'
	# An old library installs its own tests under the name of ours.
	rm -rf .venv-floors/lib/python*/site-packages/tests
	.venv-floors/bin/pytest $(PARALLEL)

test-arm: .venv/dev.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/platforms/arm.sh

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(PIP) --editable '.[console,devices,train]' >&2
	touch $@

.venv/dev.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(PIP) --editable '.[$(EXTRAS)]' --requirement requirements-dev.txt >&2
	touch $@
