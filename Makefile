PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
STUDIES ?= $(patsubst studies/%/params.yaml,%,$(wildcard studies/*/params.yaml))
# DVC starts each stage with `python`, which must be the venv's.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: study studies test bench

# DVC skips the report, which prints the verdict, when the runs repeat the committed ones exactly.
study: $(READY)
	@$(BIN)/python -m diffusion.study.locks
	$(BIN)/dvc repro
	@echo "The study is up to date. Its verdict is at the top of metrics/report.md."

studies: $(READY)
	$(BIN)/python -m studies.rerun $(STUDIES)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -n 2
	$(BIN)/pytest -n 2 --dist loadgroup

bench: $(READY)
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.verdict

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 14) and \
	"error: %s is older than Python 3.14; try make PYTHON=python3.15" % sys.executable)

# A venv that an earlier attempt left without pip, or with too old a Python, is made again.
$(READY): pyproject.toml constraints.txt .python-version
	@{ $(BIN)/python -c '$(NEW_ENOUGH)' && $(BIN)/pip --version; } >/dev/null 2>&1 || { \
		rm -rf .venv && $(PYTHON) -c '$(NEW_ENOUGH)' && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
