# Every target sets up .venv first. PYTHON must be 3.11 or newer.
PYTHON ?= python3
PROFILE ?= laptop
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test export lab folds experiments figures stale bench lock

# The plain install, which is all that the demo needs.
.venv/plain: requirements.lock settings.ini
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements.lock -e .
	touch $@

# Every extra too. tilse is a peer that the tests compare with; they need none of its own requirements.
.venv/installed: .venv/plain
	$(BIN)/pip install --quiet -r requirements.lock
	$(BIN)/pip install --quiet --no-deps tilse==0.2.1
	touch $@

demo: .venv/plain
	$(BIN)/ctls timeline data/demo/crest/Harbour_bridge/articles.jsonl \
		--topic "Harbour bridge" --constraint "Focus on the lawsuits." --dates 6

# The embedder is downloaded once, before tests run side by side.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -c "import ctls; ctls.Index([{'date': '2021-03-05', 'text': 'The city sued.'}])"
	CTLS_CACHE=$$(mktemp -d) $(BIN)/nbdev-test --n-workers 2
	$(BIN)/pytest --quiet -n 2

export: .venv/installed
	$(BIN)/ruff format --quiet .
	$(BIN)/nbdev-export

lab: .venv/installed
	$(BIN)/jupyter lab nbs/index.ipynb

# Times each part beside its peers, into results/speed/. Needs the benchmarks (CTLS_DATA) and an idle machine.
PARTS ?= $(basename $(notdir $(wildcard nbs/speed/*.ipynb)))
bench: .venv/installed
	$(BIN)/pip install --quiet -c requirements.lock -e ".[peers]"
	for part in $(PARTS); do \
		CTLS_DATA=$(abspath $(or $(CTLS_DATA),data)) \
		$(BIN)/jupyter execute --inplace nbs/speed/$$part.ipynb || exit 1; \
	done

# Locks the newest versions that settings.ini allows. torch stays at the version that was tested.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet torch==2.13.0 ".[notebooks,hnswlib,dask,dev]"
	build/lock/bin/pip list --format freeze --exclude ctls --exclude pip | sed 's/+cpu$$//' > requirements.lock

# PROFILE is smoke, laptop or paper. Each target keeps its executed notebooks in runs/.
EXPERIMENTS ?= $(basename $(notdir $(wildcard nbs/experiments/*.ipynb)))
PAPERMILL := $(BIN)/papermill --log-level ERROR

# Trains a reader and fits weights for each fold of topics, into the cache. The timeline experiments score with these.
folds: .venv/installed
	mkdir -p runs/folds
	for name in reader weights; do $(PAPERMILL) nbs/tuning/$$name.ipynb runs/folds/$$name.ipynb || exit 1; done

# Cost reads the rows of the self-reflection ablation, so it runs last.
experiments: .venv/installed
	mkdir -p runs/$(PROFILE)
	for name in $(filter-out cost,$(EXPERIMENTS)) $(filter cost,$(EXPERIMENTS)); do \
		$(PAPERMILL) nbs/experiments/$$name.ipynb runs/$(PROFILE)/$$name.ipynb \
			-f nbs/experiments/profiles/$(PROFILE).yaml || exit 1; \
	done

figures: .venv/installed
	mkdir -p runs/redrawn
	for name in $(EXPERIMENTS); do \
		$(PAPERMILL) nbs/experiments/$$name.ipynb runs/redrawn/$$name.ipynb -p reuse all || exit 1; \
	done

stale: .venv/installed
	@$(BIN)/python -c "from ctls.studies.staleness import check_results; check_results('results')"
