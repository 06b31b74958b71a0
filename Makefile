PYTHON ?= python3
VENV ?= .venv
SPARK ?= 3.5
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Files go in the order of their paths, so the long ones start early and both workers end together.
PYTEST = $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Without cached bytecode, each process that a test starts would compile mrsched again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test mypy pytest compile test-spark install

demo: install
	$(BIN)/mrsched demo

test: install compile
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	@$(MAKE) --no-print-directory --jobs 2 mypy pytest

mypy: $(VENV)/.dev
	$(BIN)/mypy

pytest: $(VENV)/.dev
	$(PYTEST)
	MRSCHED_INTERPRETED=1 $(PYTEST) tests/scheduler tests/backends/simulator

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

$(VENV)/.installed: setup.cfg setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("mrsched needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

# The tests import little of these packages, so compiling all of them would be a waste.
$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --no-compile --editable '.[dev,learn,exact]'
	@touch $@
