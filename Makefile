# Each target installs what it needs into .venv; only Python 3.11 or later has to be there.
#
#   make test ARGS="-k delicm"
#   make bench ARGS="loops matmul gemm"
#   make fuzz ARGS="--programs 5000 --seed 1"
#   make matrix ARGS="oldest arm -k complex"    (this one needs micromamba)

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench fuzz matrix clean
.PRECIOUS: .venv/has-%

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: .venv/has-test
	$(BIN)/python -m tests.fuzz $(ARGS)

matrix:
	tests/matrix.sh $(ARGS)

clean:
	rm -rf .venv .matrix dist fuzz-failures

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ .venv/installed
