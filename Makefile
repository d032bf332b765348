PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
INSTALL_LOWEST := $(LOWEST)/bin/pip install --quiet --no-compile --constraint $(LOWEST)/floors.txt

.PHONY: demo test lint lowest api benchmarks

demo: .venv/installed-base
	PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/adult/demo.sh

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# On exactly the floors in pyproject.toml: every command with no extras, and then every extra.
lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) scripts/floors.py > $(LOWEST)/floors.txt
	$(INSTALL_LOWEST) --editable .
	PATH="$(CURDIR)/$(LOWEST)/bin:$$PATH" sh scripts/lowest.sh
	$(INSTALL_LOWEST) --editable ".[cloud,delta,lsp,plots,postgres,sklearn,spark,statfiles]" \
		pytest hypothesis "moto[s3]" flask flask-cors
	$(LOWEST)/bin/python scripts/extras.py
	$(LOWEST)/bin/pytest -q --disable-warnings tests/data/test_postgres.py tests/data/test_joins.py -k "three_tables or Store"

api:
	$(PYTHON) scripts/api.py

benchmarks: .venv/installed-benchmarks
	$(BIN)/python benchmarks/run.py $(SECTIONS)

# `base` is the package alone; any other name is one of its extras.
.venv/installed-%: pyproject.toml
	test -d $(BIN) || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".$(subst [base],,[$*])"
	touch $@
