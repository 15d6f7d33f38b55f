PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run study test test-slow test-contract test-cluster test-install bench bench-check
.PHONY: lint docs install cpu-torch

run: install ## Run the demo study through `final`.
	$(BIN)/snakemake --cores $(CORES) final

study: install ## Run docs/study.md on the folder in HELDOUT_DATA, and write its tables.
	$(BIN)/python -m examples.study.run "$(HELDOUT_DATA)" --cores $(CORES) $(FLAGS)

test: install ## Run the tests. Those on real data need the folder in HELDOUT_DATA.
	$(BIN)/pytest --numprocesses $(CORES) --dist worksteal -m "not slow and not breaking"

test-slow: install ## Run the longer studies: kills, real data, the examples and the manual.
	$(BIN)/pytest --numprocesses $(CORES) --dist worksteal -m slow

test-contract: install ## Break each line of the contract, and see its test fail.
	$(BIN)/pytest --numprocesses $(CORES) -m breaking tests/contract

test-cluster: install ## Run studies on a Slurm of their own. See the script for what it needs.
	tests/cluster/with_slurm.sh $(BIN)/pytest tests/cluster

test-install: install ## Install the wheel, the git URL and the conda environment, and run each.
	HELDOUT_INSTALL=1 $(BIN)/pytest tests/install

bench: .venv/peers ## Race the peers on the folder in HELDOUT_DATA, then measure scale. Half an hour.
	$(BIN)/python -m benchmarks.speed "$(HELDOUT_DATA)"
	$(BIN)/python benchmarks/planning.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/scale.py

bench-check: .venv/peers ## Run the same at a tiny size, where only agreement counts.
	$(BIN)/python -m benchmarks.speed "$(HELDOUT_DATA)" --tiny
	$(BIN)/python benchmarks/planning.py 2
	$(BIN)/python benchmarks/scale.py 10000 split

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install ## Write the config's JSON schema and reference page from its typed model.
	$(BIN)/python -m heldout.config.reference

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(MAKE) cpu-torch
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/peers: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

# Without an NVIDIA GPU, a CPU build of torch saves several GB: from a local wheel folder if pip
# has one, else from PyTorch's index. If neither has it, installing heldout takes PyPI's build.
TORCH = $(BIN)/pip install --quiet --no-deps torch==2.13.0
cpu-torch:
	nvidia-smi >/dev/null 2>&1 || $(TORCH) --no-index 2>/dev/null \
		|| $(TORCH) --index-url https://download.pytorch.org/whl/cpu || true
