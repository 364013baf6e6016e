PYTHON ?= python3
BIN := .venv/bin

# Where a copy of the published data lies beside the checkout, the first start and the tests use it.
ifneq ($(wildcard ../shared/data),)
export CONATLAS_MIRROR ?= $(abspath ../shared/data)
endif

# Editors and mypy do not read pyproject.toml's package-dir, so links show them the installed layout.
LINKS := $(addprefix conatlas/,api callbacks cli components data pipeline)

.PHONY: links run test test-lowest docs lint wheel-check firefox-check bench bench-states bench-alleles bench-mutability bench-scores bench-server bench-trios bench-genome bench-annotation bench-segments bench-discovery validate validate-by-state validate-discovery validate-consequences validate-apes screenshots bundle

run: .venv/run.stamp
	$(BIN)/conatlas serve $(ARGS)

# Three workers on two cores, since the browser's tests mostly wait. In the folders' order, those start early.
WORKERS := --numprocesses 3 --dist loadfile --no-loadscope-reorder

test: .venv/test.stamp .venv/node_modules
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest $(WORKERS) $(ARGS)

# The same tests, with the lowest version that requirements.txt allows of each package.
test-lowest: .venv/node_modules
	$(PYTHON) -m venv --clear .venv/lowest
	sed -E 's/>=([0-9.]+).*/==\1/' requirements.txt > .venv/lowest/versions.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/versions.txt --editable '.[test]'
	OPENBLAS_NUM_THREADS=1 .venv/lowest/bin/pytest $(WORKERS) $(ARGS)

docs: .venv/run.stamp
	$(BIN)/python -m docs.store_columns

lint: .venv/lint.stamp links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

links: $(LINKS)

$(LINKS):
	ln -s ../$(@F) $@

wheel-check:
	$(PYTHON) .ci/check_wheel.py

firefox-check: .venv/firefox.stamp
	PYTHONPATH=. $(BIN)/python .ci/check_firefox.py

bench: .venv/test.stamp
	$(BIN)/python -m benchmarks.dashboard

bench-states: .venv/test.stamp
	$(BIN)/python -m benchmarks.states

bench-segments: .venv/test.stamp
	$(BIN)/python -m benchmarks.segments

bench-alleles: .venv/test.stamp
	$(BIN)/python -m benchmarks.alleles

bench-mutability: .venv/test.stamp .venv/bench.stamp
	$(BIN)/python -m benchmarks.mutability

bench-scores: .venv/test.stamp
	$(BIN)/python -m benchmarks.scores
	$(BIN)/python -m benchmarks.linked_scores

bench-server: .venv/test.stamp
	$(BIN)/python -m benchmarks.server

bench-trios: .venv/test.stamp
	$(BIN)/python -m benchmarks.trios

bench-genome: .venv/test.stamp
	$(BIN)/python -m benchmarks.genome

bench-annotation: .venv/test.stamp
	$(BIN)/python -m benchmarks.annotation

validate-discovery: .venv/test.stamp
	$(BIN)/python -m benchmarks.discovery_validation
	$(BIN)/python -m benchmarks.tada
	$(BIN)/python -m benchmarks.clustering

bench-discovery: .venv/test.stamp .venv/bench.stamp
	$(BIN)/python -m benchmarks.discovery

validate-by-state: .venv/test.stamp
	$(BIN)/python -m benchmarks.by_state

validate-consequences: .venv/test.stamp
	$(BIN)/python -m benchmarks.consequences

validate-apes: .venv/test.stamp
	$(BIN)/python -m benchmarks.apes

validate: .venv/run.stamp
	$(BIN)/conatlas fetch
	$(BIN)/python -m benchmarks.paper
	$(BIN)/python -m benchmarks.calibration

screenshots: .venv/test.stamp
	$(BIN)/python -m docs.screenshots

bundle: .venv/run.stamp
	$(BIN)/python -m conatlas.pipeline.datasets.bundle $(CONATLAS_MIRROR)/packages $(GO_SQLITE)

.venv/run.stamp: requirements.txt pyproject.toml | links
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/%.stamp: .venv/run.stamp
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@

# Without npm, the accessibility test skips.
.venv/node_modules: | .venv/run.stamp
	-npm install --silent --no-save --prefix .venv axe-core@4
