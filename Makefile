PYTHON ?= python3
BIN := .venv/bin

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
test: lint
	$(BIN)/python -m compileall -q bot fixers templates workers
	$(BIN)/pytest --numprocesses auto --dist worksteal -rs

test-full: lint .venv/.full .tools/mini/bin/mini
	$(BIN)/pytest --numprocesses auto --dist worksteal -rs -m ''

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
