# Each target installs what it needs into .venv. Only Python 3 and make must be there already.
UV := $(shell command -v uv >/dev/null && uv --version >/dev/null 2>&1 && echo uv || echo .tools/uv/bin/uv)
BIN := .venv/bin
# SANDBOX may name a command that takes the network away. The install test alone downloads.

.PHONY: demo test benchmark base everything

demo: base
	$(BIN)/dart demo out/demo

test: everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest tests/test_install.py
	$(SANDBOX) $(BIN)/pytest --ignore tests/test_install.py

benchmark: everything
	$(BIN)/python -m benchmarks.speed $(ARGS)

base: $(filter .tools/%,$(UV))
	$(UV) sync --inexact --no-dev

everything: $(filter .tools/%,$(UV))
	$(UV) sync --extra train

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
