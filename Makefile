# Each target creates the environment that it needs in .venv.
PYTHON ?= python3
COMMA := ,
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo demo-agentic test test-quick lint bench docs lock install

demo: .venv/demo
	@tools/demo/run.sh runs/demo

# It needs llama.cpp's `llama-server` on PATH.
demo-agentic: .venv/dev
	$(BIN)/sweepgate run smollm2-q8-cpu-llamacpp-agentic --no-evals
	$(BIN)/sweepgate report

test: .venv/dev
	$(BIN)/pytest -n auto --dist loadgroup

test-quick: .venv/dev
	$(BIN)/pytest -n auto --dist loadgroup tests/unit tests/commands

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m perf $(ONLY)

docs: .venv/dev
	$(BIN)/python tools/generate_references.py
	$(BIN)/python tools/show_output.py

# What the action installs. It needs uv. Versions stay as they are where they can, unless UPGRADE=--upgrade is given.
LOCKS := utils/sweepgate/adopt/locks
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-strip-extras --no-annotate \
	--custom-compile-command 'make lock' $(UPGRADE)
lock:
	$(COMPILE) pyproject.toml --extra eval --output-file $(LOCKS)/eval.txt
	$(COMPILE) pyproject.toml --constraint $(LOCKS)/eval.txt --output-file $(LOCKS)/core.txt
	printf '%s\n' hatchling setuptools | $(COMPILE) - --constraint $(LOCKS)/eval.txt \
		--output-file .github/actions/sweepgate/build-requirements.txt

install: .venv/dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$(subst dev,dev$(COMMA)eval,$*)]'
	@touch $@
