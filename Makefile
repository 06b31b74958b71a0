PYTHON ?= python3
VENV ?= .venv
SPARK ?= 3.5
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Files go in the order of their paths, so the long ones start early and both workers end together.
PYTEST = $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Without cached bytecode, each process that a test starts would compile mrsched again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test mypy pytest pytest-interpreted compile test-spark install

demo: install
	$(BIN)/mrsched demo

test: compile install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	@$(MAKE) --no-print-directory --jobs 2 pytest mypy pytest-interpreted

mypy: $(VENV)/.dev
	$(BIN)/mypy

pytest: $(VENV)/.dev
	$(PYTEST)

pytest-interpreted: $(VENV)/.dev
	MRSCHED_INTERPRETED=1 $(BIN)/pytest --quiet -p no:cacheprovider tests/scheduler

# Installing compiles the core. This does it again after an edit, for the modules that need it.
compile: $(VENV)/.dev
	$(BIN)/python setup.py --quiet build_ext --inplace

# The tests that start Spark, under an older PySpark, in an environment of their own.
test-spark: VENV := .venv-spark-$(SPARK)
test-spark:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[dev]' 'pyspark==$(SPARK).*'
	@$(BIN)/mrsched install-java
	$(PYTEST) tests/backends/spark tests/execution/test_sweeps.py

install: $(VENV)/.installed
	@$(BIN)/mrsched install-java

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("mrsched needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg setup.py constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

# The tests import little of these packages, so compiling all of them would be a waste.
$(VENV)/.dev: setup.cfg setup.py constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[dev,learn,exact]'
	@touch $@ $(VENV)/.installed
