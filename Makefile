PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# With the default order, files with a few slow tests would run last and leave one worker idle.
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: run test-unit test test-all test-f5 lint

run: .venv/installed
	$(BIN)/python train.py $(ARGS)

test-unit: .venv/installed-dev
	$(PYTEST) tests/unit $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m 'not slow and not released' $(ARGS)

test-all: .venv/installed-dev
	$(PYTEST) $(ARGS)

# The extra `f5` limits the versions of other libraries, so it has a separate environment, which tests the built wheel.
test-f5: .venv-f5/installed
	rm -rf build
	.venv-f5/bin/python -m pip install --quiet --no-deps --force-reinstall .
	.venv-f5/bin/python -m pytest -k 'f5 or installed' $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@ .venv/installed

.venv-f5/installed: pyproject.toml
	test -x .venv-f5/bin/python || $(PYTHON) -m venv .venv-f5
	.venv-f5/bin/python -m pip install --quiet '.[test,f5]'
	touch $@
