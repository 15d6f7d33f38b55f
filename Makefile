PYTHON ?= python3
CORES ?= 2
VENV := .venv
BIN := $(VENV)/bin
LOCK := constraints.txt
# The second variable holds the tools that build a package to the lock as well.
PIP := $(foreach key,PIP_CONSTRAINT PIP_BUILD_CONSTRAINT,$(if $(LOCK),$(key)=$(LOCK))) $(BIN)/pip
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run study test test-slow test-contract test-cluster test-install bench bench-check
.PHONY: test-newest test-snakemake lint docs site lock install cpu-torch

run: $(VENV)/runnable ## Install only what the demo needs, and run it through `final`.
	$(BIN)/snakemake --cores $(CORES) final

study: install ## Run docs/evidence.md on the folder in HELDOUT_DATA, and write its tables.
	$(BIN)/python -m examples.study.run "$(HELDOUT_DATA)" --cores $(CORES) $(FLAGS)

test: install ## Run the tests. Those on real data need the folder in HELDOUT_DATA.
	$(BIN)/pytest --numprocesses $(CORES) --dist worksteal -m "not slow and not breaking"

test-newest: ## Run the tests with the newest release of every dependency, in place of the lock.
	rm -rf .venv-newest
	$(MAKE) test VENV=.venv-newest LOCK=

# Both ends of the range in pyproject.toml, as exact versions. The lock holds the newest.
OLDEST = $(shell sed -n 's/.*"snakemake>=\([0-9.]*\),.*/\1/p' pyproject.toml)
NEWEST = $(shell sed -n 's/^snakemake==//p' constraints.txt)
test-snakemake: ## Run the adapter's tests with the oldest and the newest Snakemake allowed.
	$(MAKE) test-snakemake-$(OLDEST) test-snakemake-$(NEWEST)

# The environment has its own Snakemake, and finds the other packages in $(VENV), but for appdirs,
# which only older releases need.
test-snakemake-%: ENV = .venv-snakemake/$*
test-snakemake-%: install
	$(BIN)/python -m venv --clear --without-pip $(ENV)
	$(PIP) --python $(ENV) install --quiet --no-deps --editable .
	$(BIN)/pip --python $(ENV) install --quiet --no-deps snakemake==$* appdirs==1.4.4
	echo $(abspath $(VENV))/lib/*/site-packages > $$(echo $(ENV)/lib/*/site-packages)/rest.pth
	$(ENV)/bin/python -m pytest --numprocesses $(CORES) -m "not slow" \
		tests/workflow/test_adapter.py tests/workflow/test_snakemake.py

test-slow: install ## Run the longer studies: kills, real data, the examples and the manual.
	$(BIN)/pytest --numprocesses $(CORES) --dist worksteal -m slow

test-contract: install ## Break each line of the contract, and see its test fail.
	$(BIN)/pytest --numprocesses $(CORES) -m breaking tests/contract

test-cluster: install ## Run studies on a Slurm of their own. See the script for what it needs.
	tests/cluster/with_slurm.sh $(BIN)/pytest tests/cluster

test-install: install ## Install the wheel, the git URL and the conda environment, and run each.
	HELDOUT_INSTALL=1 $(BIN)/pytest tests/install

bench: $(VENV)/peers ## Race the peers on the folder in HELDOUT_DATA, then measure scale. Half an hour.
	$(BIN)/python -m benchmarks.speed "$(HELDOUT_DATA)"
	$(BIN)/python benchmarks/planning.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/scale.py

bench-check: $(VENV)/peers ## Run the same at a tiny size, where only agreement counts.
	$(BIN)/python -m benchmarks.speed "$(HELDOUT_DATA)" --tiny
	$(BIN)/python benchmarks/planning.py 2
	$(BIN)/python benchmarks/scale.py 10000 split

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install ## Write the config's JSON schema and reference page from its typed model.
	HELDOUT_DESCRIBE_CONFIG=1 $(BIN)/python -m heldout.config.reference

site: install ## Build the manual into site/. A broken link or anchor fails it.
	$(BIN)/mkdocs build

lock: install ## Bring the lock in line with pyproject.toml. FLAGS=--upgrade takes the newest versions.
	$(BIN)/pip install --quiet uv
	echo hatchling editables | xargs -n 1 | $(BIN)/uv pip compile --quiet pyproject.toml - \
		--all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --output-file $(LOCK) $(FLAGS)

install: $(VENV)/installed

$(VENV)/runnable: pyproject.toml $(LOCK)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(MAKE) cpu-torch
	$(PIP) install --quiet --editable .
	touch $@

$(VENV)/installed: $(VENV)/runnable
	$(PIP) install --quiet --editable '.[dev]'
	touch $@

$(VENV)/peers: $(VENV)/installed
	$(PIP) install --quiet --editable '.[bench]'
	touch $@

# Without an NVIDIA GPU, a CPU build of torch saves several GB: from a local wheel folder if pip
# has one, else from PyTorch's index. If neither has it, installing heldout takes PyPI's build.
TORCH = $(PIP) install --quiet --no-deps torch
cpu-torch:
	nvidia-smi >/dev/null 2>&1 || $(TORCH) --no-index 2>/dev/null \
		|| $(TORCH) --index-url https://download.pytorch.org/whl/cpu || true
