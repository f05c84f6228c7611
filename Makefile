export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test test-quick test-slurm gpu benchmark setup lock

# Table 2. `dvc repro` alone goes on to the studies and PPI.
run: $(READY)
	$(BIN)/dvc repro table2
	@grep -m1 '^# ' reports/table2.md && sed -n '/^|/p; /^!/q' reports/table2.md

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

# About a minute. These tests need neither DVC nor MLflow.
test-quick: $(READY)
	$(BIN)/pytest -q -m "not slow"

test-slurm: $(READY)
	scripts/with-slurm.sh $(BIN)/pytest -q tests/launch/test_slurm.py

# Without .venv this takes the python on the PATH, so it also works in a ready-made CUDA environment.
gpu:
	python -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "torch finds no GPU")'
	python -m pytest -q tests/backends/test_gpu.py
	python -m benchmarks epochs --device cuda

benchmark: $(READY)
	$(BIN)/python -m benchmarks

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	python="$(PYTHON)"; [ -n "$$python" ] || python=$$(scripts/find-python.sh) && { [ -x $(BIN)/pip ] || "$$python" -m venv .venv; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[pipeline,slurm,pyg,dev]'
	touch $@

# Record the versions that are in .venv now.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
