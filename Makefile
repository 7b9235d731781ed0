# `make demo` and `make test` set up all that they need, and say what they install.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
RUNS := .venv/.runs
READY := .venv/.installed
SCRIPTS := node_modules/.package-lock.json
# Unit tests that start Ansible or search widely. They would more than double the time of `make check`.
LONG := $(foreach each,advice collection input manual mitogen mode parsers precedence real_gpu_tests tags_and_hooks plugins,$(wildcard tests/unit/*/test_$(each).py))
apt = { echo "==> Installing with apt: $(1)"; sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	$$sudo apt-get -qq update; $$sudo apt-get -qq install -y $(1); }
export PATH := $(BIN):$(PATH)
unexport GPUYARD_SITE

.PHONY: demo check lint test cluster scenarios meanwhile takeover bench bench-large collection docs lock down
.PHONY: test-all slow without-containers without-a-lab model-server templates virtual

demo: $(RUNS) ## Start a simulated lab and run GPU jobs on it
	@$(BIN)/gpuyard lab up
	@sh molecule/demo.sh

check: $(READY) ## Python linters, type checks and unit tests: a minute or so
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q $(addprefix --ignore=,$(LONG))

lint: $(READY) $(SCRIPTS)
	$(BIN)/ansible-lint --offline
	npm run --silent check

test: check ## What CI runs. It replaces a running lab
	$(MAKE) cluster takeover

# The present code builds one cluster, under Molecule. Three of its machines then serve the other steps, and stay up.
cluster:
	$(BIN)/gpuyard lab up --bare # for the engine and the image: Molecule starts neither
	$(BIN)/molecule destroy
	$(BIN)/molecule test --destroy never
	$(BIN)/gpuyard lab down ws2 ws3 ws4 ws6
	sh tests/installed.sh --constraint requirements.lock . # pip builds the wheel; its copy applies the smaller site
	$(BIN)/molecule test --scenario-name onboard
	$(MAKE) --jobs=2 scenarios meanwhile

takeover:
	$(BIN)/pytest -q tests/compat/test_takeover.py # an earlier release builds this lab
	$(BIN)/molecule destroy

scenarios:
	$(BIN)/pytest -q --durations=40 tests/lab -m "not slow"

# The scenarios mostly wait for Slurm. The first line readies what those of the portal and of serving need.
meanwhile:
	PYTHONPATH=tests nice $(BIN)/python -c 'import browser; from gpuyard.lab import pytorch, serving; pytorch.build(); browser.provide(); serving.build()'
	nice $(MAKE) --no-print-directory lint
	nice $(BIN)/pytest -q $(LONG)

# Each part runs even if another has failed.
test-all: $(READY) ## That, and the tests that are too slow for every push
	$(MAKE) --keep-going without-containers cluster slow takeover

slow:
	$(BIN)/gpuyard lab up
	$(BIN)/pytest -q --durations=10 tests/lab -m slow

without-containers:
	$(BIN)/gpuyard lab down
	$(MAKE) --jobs=2 virtual without-a-lab

without-a-lab:
	nice $(MAKE) --no-print-directory check model-server templates

model-server:
	$(BIN)/pytest -q tests/modelserver

templates:
	$(PYTHON) -m venv .venv/torch && .venv/torch/bin/pip install --quiet pytest torch onnx onnxruntime tensorboard pillow scikit-learn
	.venv/torch/bin/pytest -q tests/templates

virtual:
	$(BIN)/pytest -q tests/vm

# Each goes on after another has missed its target.
bench: $(READY) ## Print each figure beside its target. It leaves the seven-machine lab running
	@$(BIN)/python -m compileall -q src # as pip does for an installed copy
	@$(BIN)/gpuyard lab up --full >/dev/null
	@PYTHONPATH=tests $(BIN)/python -c 'import images, support; images.build_box(support.Site(), "ana")'
	@status=0; \
	for each in yard_help offline_plan mig_layouts apply; do $(BIN)/python benchmarks/$$each.py || status=1; done; \
	$(BIN)/gpuyard lab exec ws1 -- python3 - <benchmarks/scheduling.py || status=1; \
	for each in portal serving; do PYTHONPATH=tests $(BIN)/python benchmarks/$$each.py || status=1; done; \
	for each in container_start rebuild; do \
		$(BIN)/gpuyard lab exec ws1 --user ana -- python3 - $(or $(IMAGE),box) --gpu titan_v <benchmarks/$$each.py || status=1; \
	done; exit $$status

bench-large: $(READY) ## Converge a lab of 30 containers, or NODES=N, and report the cost for each
	$(BIN)/python benchmarks/large_lab.py $(if $(NODES),--nodes $(NODES))

docs: $(READY) ## Regenerate docs/variables.md, core/settings.py and the roles' defaults from the roles' argument specs
	$(BIN)/python -m gpuyard.control.role_files
	$(BIN)/python -m gpuyard.control.settings_types >src/gpuyard/core/settings.py
	$(BIN)/python -m gpuyard.control.reference >docs/variables.md

collection: $(RUNS) ## Build dist/gpuyard-cluster-VERSION.tar.gz, for ansible-galaxy
	$(BIN)/python -m gpuyard.control.collection dist

down: $(RUNS) ## Remove the lab
	$(BIN)/gpuyard lab down

lock: ## Resolve requirements.lock and the model server's requirements again; needs uv
	uv pip compile --quiet --extra dev --python-version 3.11 --universal --fork-strategy fewest --no-header --no-annotate pyproject.toml -o requirements.lock
	cd src/gpuyard/modelserver && uv pip compile --quiet --python-version 3.13 --python-platform x86_64-manylinux_2_28 --no-header --no-annotate requirements.in -o requirements.txt

$(READY): $(RUNS)
	@echo "==> Installing the test tools of requirements.lock into .venv"
	@$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	@touch $@

$(SCRIPTS): package-lock.json
	@command -v npm >/dev/null || $(call apt,npm)
	@echo "==> Installing the linter and type checker of the portal's scripts into node_modules"
	@npm ci --silent --ignore-scripts

$(RUNS): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gpuyard needs Python 3.11 or later: make PYTHON=python3.12")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call apt,python3-venv)
	@echo "==> Installing gpuyard and what it needs into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@
