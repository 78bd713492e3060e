PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-lowest lint docs notebooks

demo: $(VENV)/.product
	$(BIN)/causalfair audit adult --out out

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

test-slow: $(VENV)/.dev-slow
	$(BIN)/pytest -m slow -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The oldest version of each dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv $(VENV)-lowest
	$(VENV)-lowest/bin/python -m pip install --quiet uv
	$(VENV)-lowest/bin/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct -e ".[dev]"
	$(VENV)-lowest/bin/pytest -n 2

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

notebooks: $(VENV)/.dev-slow
	$(BIN)/python notebooks/run.py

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
