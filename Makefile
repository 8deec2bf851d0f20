PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench experiment kernels

demo: $(VENV)/.installed
	$(BIN)/relfit fit sample_data/curves.parquet --loss poisson

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# `make bench ONLY=pet` runs tests/benchmarks/pet.py alone.
bench: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q relfit_cli
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Every model under every loss, compiled for a GPU. `make kernels ONLY=2tcm` takes one model.
kernels: $(VENV)/.installed-dev
	$(BIN)/python -m tests.benchmarks.cuda $(ONLY)

# Rewrites the figure and the tables of docs/losses.md.
experiment: $(VENV)/.installed-dev
	$(BIN)/python docs/experiment.py $(SEEDS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q relfit_cli
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q relfit_cli
	touch $@ $(VENV)/.installed
