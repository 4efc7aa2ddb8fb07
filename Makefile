PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: install demo test lint bench browser

install: .venv/.installed

# The light install, without PyTorch.
.venv/.light: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# The full one, with the tools for development.
.venv/.installed: .venv/.light
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/.light
	$(BIN)/dq demo

test: lint browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For the browser tests: the system's Chromium, Debian's where we may install it, or Playwright's.
browser: install
	@if command -v chromium >/dev/null; then :; \
	elif [ -f /etc/debian_version ] && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi

bench: install
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.interfaces
