PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs

# Answer questions over the bundled history, with the evidence.
demo: $(VENV)/.has-package
	$(BIN)/python examples/demo.py

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerate the command reference.
docs: $(VENV)/.has-package
	$(BIN)/python -m memreattn.cli.reference > docs/commands.md

# pip, not python, is the target: a venv whose creation failed midway has python alone.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("memreattn needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# pip reads PIP_CONSTRAINT and its index settings from the environment: that is where to choose a build of torch.
$(VENV)/.has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[dev]'
	touch $@ $(VENV)/.has-package
