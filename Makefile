PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint format generated

demo: .venv/installed
	$(BIN)/opspec demo

test: lint
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --no-namespace-packages opspec/example/oplib/*.py opspec/example/tests/*.py
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Rewrites the JSON Schemas and the rule reference from the code.
generated: .venv/installed
	$(BIN)/python scripts/write_generated.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
