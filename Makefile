# `make demo` and `make test` need only Python 3.11 or later, and set up .venv themselves.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.product
	$(BIN)/pch run theorems/hierarchy/example_07.pch

test: .venv/.test
	$(BIN)/python -m pytest -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q pchlogic
	touch $@

.venv/.test: .venv/.product
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@

.venv/.lint: .venv/.test
	$(BIN)/python -m pip install --quiet --editable '.[lint]'
	touch $@
