PYTHON ?= python3
VENV ?= .venv
SPARK ?= 3.5
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test test-spark install

demo: install
	$(BIN)/mrsched demo

test: install $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that start Spark, under an older PySpark, in an environment of their own.
test-spark: VENV := .venv-spark-$(SPARK)
test-spark:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[dev]' 'pyspark==$(SPARK).*'
	@$(BIN)/mrsched install-java
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/backends/spark tests/execution/test_sweeps.py

install: $(VENV)/.installed
	@$(BIN)/mrsched install-java

$(VENV)/.installed: setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("mrsched needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --editable '.[dev,learn,exact]'
	@touch $@
