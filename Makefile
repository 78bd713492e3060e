PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint

demo: $(VENV)/.product
	$(BIN)/causalfair audit adult --out out

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

test-slow: $(VENV)/.dev-slow
	$(BIN)/pytest -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@

$(VENV)/.dev-slow: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev-slow]"
	touch $@
