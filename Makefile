PYTHON ?= python3
JOBS ?= 1
# DVC starts each stage with `python`, which must be the venv's.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: study test bench

study: $(READY)
ifneq ($(JOBS),1)
	$(BIN)/python -m stages.side_by_side $(JOBS)
endif
	$(BIN)/dvc repro

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadgroup

bench: $(READY)
	$(BIN)/dvc repro features
	$(BIN)/python -m benchmarks.race

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
