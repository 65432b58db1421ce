PYTHON ?= python3
JOBS ?= 1
STUDIES ?= $(notdir $(wildcard studies/*))
# DVC starts each stage with `python`, which must be the venv's.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
READY := .venv/.ready
SIDE_BY_SIDE := $(if $(filter 1,$(JOBS)),,python -m stages.side_by_side $(JOBS) &&)
# `env` searches the exported PATH, which some versions of make would not.
REPRO := $(SIDE_BY_SIDE) env dvc repro

.PHONY: study studies test bench

study: $(READY)
	$(REPRO)

studies: $(READY)
	set -e; for name in $(STUDIES); do (cd studies/$$name; $(REPRO)); done

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadgroup

bench: $(READY)
	$(BIN)/dvc repro features
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.whole_study

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
