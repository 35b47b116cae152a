PYTHON ?= python3
BIN := .venv/bin

.PHONY: agents demo docs test quick lint bench pictures simulate pins

demo: .venv/.runtime
	$(BIN)/skill-eval demo

test: lint .venv/.wheelhouse
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

quick: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest --quick -rfE -n auto --maxprocesses 8 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.runtime
	$(BIN)/python scripts/generate_reference.py

bench: .venv/.runtime
	$(BIN)/python benchmarks/speed.py

pictures: .venv/.dev
	$(BIN)/python scripts/take_pictures.py

simulate: .venv/.runtime
	$(BIN)/python benchmarks/simulate.py
	$(BIN)/python benchmarks/simulate_improve.py

# The tests of Copilot and OpenCode run these copies, and skip without them. The adapters name the versions.
agents: .venv/.dev
	npm install --silent --no-save --no-package-lock --no-audit --no-fund --prefix .tools/npm $$($(BIN)/python -c \
	  'from skill_eval.agents import AGENTS; print(AGENTS["copilot"].package, AGENTS["opencode"].package)')

# Names, versions and hashes only, so that the pins hold for any package index.
COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
pins: .venv/.dev
	$(COMPILE) pyproject.toml -o requirements/runtime.txt
	$(COMPILE) pyproject.toml --extra dev --extra codex -c requirements/runtime.txt -o requirements/dev.txt
	grep '^openai-codex-cli-bin==' requirements/dev.txt | cut -d' ' -f1 | $(COMPILE) - -o requirements/codex.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime .venv/.dev: .venv/.%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --quiet --no-compile --require-hashes -r $<
	$(BIN)/python -m pip install --quiet --quiet --no-deps --editable .
	touch $@

# The tests that install the action and the wheel have no network, and install from here.
.venv/.wheelhouse: requirements/runtime.txt | $(BIN)/python
	$(BIN)/python -m pip download --quiet --quiet --require-hashes --only-binary :all: -r $< -d .venv/wheelhouse
	touch $@
