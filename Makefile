PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo ui test lint soak mutants bench docs screenshot

demo: $(VENV)/installed
	$(BIN)/gen build specs/
	$(BIN)/python -m examples.capstone
	$(BIN)/python -m examples.dice_router
	$(BIN)/python -m examples.retrieval
	$(BIN)/python -m examples.chat_agent
	$(BIN)/python -m examples.order

ui: $(VENV)/installed-ui
	$(BIN)/python -m examples.showroom
	$(BIN)/gen ui specs/ --db .showroom/showroom.db --nodes examples.showroom:Nodes --open

test: $(VENV)/installed-dev tests/mermaid/node_modules
	$(BIN)/pytest -n auto

lint: $(VENV)/installed-dev
	$(BIN)/gen build --check
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet --diff .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet -m lint tests/output/test_python.py

soak: $(VENV)/installed-dev tests/mermaid/node_modules
	GEN_SEEDS=1 $(BIN)/pytest -n auto
	GEN_SEEDS=1 $(BIN)/pytest -m lint
	$(BIN)/pytest -m soak
	$(BIN)/python -m tests.rules --specs 10600 --megabytes 2048 --minutes 120
	$(BIN)/python -m tests.stateful --kills 10000 --crashes 1 --real-kills 1 --megabytes 1024 --minutes 60
	$(BIN)/python -m tests.stateful --subject agent --kills 5000 --crashes 1 --real-kills 1 --megabytes 1024 --minutes 60
	$(BIN)/python -m tests.stateful --store postgres --kills 3000 --crashes 1 --real-kills 1 --megabytes 1024 --minutes 60
	$(BIN)/python -m tests.stateful --store postgres --subject agent --kills 2000 --crashes 1 --real-kills 1 --megabytes 1024 --minutes 60
	ulimit -v 4194304; timeout 3600 $(BIN)/python -m tests.diff

# mutmut works on a copy in mutants/, and goes on from where it was stopped.
mutants: $(VENV)/installed-dev
	$(BIN)/python -m pip install --quiet 'mutmut>=3.10,<4'
	set -f; ulimit -v 4194304; $(BIN)/mutmut run $(ONLY)
	$(BIN)/mutmut results | sed "/not checked/d"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-ui: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[ui]'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# Without Node, the tests that need the real Mermaid skip and say so.
tests/mermaid/node_modules: tests/mermaid/package.json
	if command -v npm >/dev/null; then \
	  npm install --prefix tests/mermaid --no-package-lock --no-audit --no-fund --silent && touch $@; \
	fi

docs: $(VENV)/installed
	$(BIN)/python -c 'from gen.emit.reference import reference; print(end=reference())' > docs/rules.md
	$(BIN)/python -m tests.file_list

screenshot: $(VENV)/installed-dev
	$(BIN)/python -m tests.ui.screenshot

# The peers live in an environment of their own. This rewrites docs/benchmarks.md, and
# the table in docs/worker.md.
bench: $(VENV)-bench/installed
	$(VENV)-bench/bin/python -m benchmarks
	$(VENV)-bench/bin/python -m benchmarks.worker

$(VENV)-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(VENV)-bench
	$(VENV)-bench/bin/python -m pip install --quiet --editable . -r benchmarks/requirements.txt
	touch $@
