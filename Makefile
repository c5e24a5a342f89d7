PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test demo lint docs bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

test: install
	$(BIN)/pytest -n 2 $(ARGS)

demo: install
	$(BIN)/python examples/demo.py $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/zensical build --strict

bench: install
	benchmarks/speed/run $(ARGS)
