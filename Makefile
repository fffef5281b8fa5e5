PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
VLLM := $(VENV)/vllm

.PHONY: demo test test-vllm lint docs

# Answer questions over the bundled history, with the evidence.
demo: $(VENV)/.has-package
	$(BIN)/python examples/demo.py

# The tests' inputs are small, so two processes get through more than two threads would.
test: $(VENV)/.has-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

# The real vLLM, on the CPU. Linux only. Five processes import it, so they share its bytecode.
test-vllm: $(VLLM)/.has-vllm
	PYTHONDONTWRITEBYTECODE= $(VLLM)/bin/python -m pytest tests/vllm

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

# vLLM pins a CUDA build of torch, so it gets an environment of its own, which borrows what it lacks from the one above.
$(VLLM)/.has-vllm: tests/vllm/requirements.txt tests/vllm/excluded.txt | $(VENV)/.has-dev
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VLLM)
	$(BIN)/uv pip install --quiet --python $(VLLM) --requirements tests/vllm/requirements.txt --excludes tests/vllm/excluded.txt
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$($(VLLM)/bin/python -c 'import site; print(site.getsitepackages()[0])')/borrowed.pth"
	touch $@
