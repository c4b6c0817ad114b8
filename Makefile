# Each target installs what it needs into .venv. Only Python and make must be there already.
UV := $(shell command -v uv >/dev/null && uv --version >/dev/null 2>&1 && echo uv || echo .tools/uv/bin/uv)
BIN := .venv/bin
INSTALL := $(UV) pip install --python .venv -c constraints.txt -b constraints.txt
# SANDBOX may name a command that takes the network away. The install test alone downloads.

.PHONY: demo test hosts benchmark base everything pins

demo: base
	$(BIN)/dart demo out/demo --overwrite

test: everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest tests/test_install.py
	$(SANDBOX) $(BIN)/pytest --ignore tests/test_install.py -n 2 --dist loadfile

hosts: everything
	$(SANDBOX) $(BIN)/pytest -m hosts tests/distributed/test_hosts.py

benchmark: everything
	$(BIN)/python -m benchmarks.speed $(ARGS)

base: $(filter .tools/%,$(UV)) $(BIN)/python
	$(INSTALL) -e .

everything: $(filter .tools/%,$(UV)) $(BIN)/python
	$(INSTALL) -e ".[train]" --group dev

# Pins what pyproject.toml has gained. ARGS=--upgrade moves every pin to its newest release.
pins: $(filter .tools/%,$(UV))
	$(UV) pip compile pyproject.toml --extra train --group dev --universal --python-version 3.14 \
		--no-header --no-annotate --quiet -o constraints.txt $(ARGS)

$(BIN)/python: | $(filter .tools/%,$(UV))
	$(UV) venv --quiet .venv

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet -c constraints.txt uv
