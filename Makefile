PYTHON ?= python3
BIN := .venv/bin
ON_PYTEST_7 = RUNNER_TEST_PYTHON="$(CURDIR)/.tools/pytest7/bin/python" $(BIN)/pytest -n auto -rs

.PHONY: demo install lint lock test test-full

demo: .venv/.demo
	$(BIN)/python examples/demo.py

install: .venv/.demo

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests start the bot hundreds of times, and Python may be told to write no bytecode itself.
test: lint .tools/pytest7/bin/pytest
	$(BIN)/python -m compileall -q bot fixers templates workers
	$(BIN)/pytest --numprocesses auto --dist worksteal -rs
	$(ON_PYTEST_7) $(addprefix tests/workers/runner/test_,failures.py screening.py selection.py tracing.py)

test-full: lint .venv/.full .tools/mini/bin/mini .tools/pytest7/bin/pytest
	$(BIN)/pytest --numprocesses auto --dist worksteal -rs -m ''
	$(ON_PYTEST_7) -m 'not gpu' tests/workers/runner

# The oldest pytest that a repository may have.
.tools/pytest7/bin/pytest:
	$(PYTHON) -m venv .tools/pytest7
	.tools/pytest7/bin/pip install --quiet pytest==7.0.1 attrs==26.1.0 iniconfig==2.3.1 \
		packaging==26.4 pluggy==1.7.0 py==1.11.0 tomli==2.5.0

# In an environment of its own, as an operator would have it.
.tools/mini/bin/mini:
	$(PYTHON) -m venv .tools/mini
	.tools/mini/bin/pip install --quiet mini-swe-agent==2.4.6

# Needs uv.
lock:
	uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock

# One stamp for each extra of pyproject.toml.
.venv/.%: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[$*]'
	touch $@
