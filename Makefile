# make sim | test | synth | bench | dist. README.md says what each does.
CARGO ?= cargo
# The trigger to simulate or synthesise; without one, the built-in example.
DIR ?=
BOARD ?= ecp5-5g-evn
FINGERPRINT ?=
PHAZE = $(CARGO) run --quiet --
VENV = .tools/python
# Tests that need outside data and Python peers run only if PHAZE_DATA names that data.
PEERS = $(if $(PHAZE_DATA),$(VENV)/installed)
export PHAZE_PYTHON ?= $(abspath $(VENV)/bin/python)

.PHONY: sim test synth bench dist setup lint

sim: setup
	$(CARGO) build
	$(PHAZE) sim $(if $(DIR),"$(DIR)")

test: setup $(PEERS)
	$(CARGO) test --workspace $(if $(PHAZE_DATA),-- --include-ignored)

synth: setup
	$(CARGO) build
	$(PHAZE) synth $(if $(DIR),"$(DIR)") --board $(BOARD) $(if $(FINGERPRINT),--fingerprint $(FINGERPRINT))

bench: setup $(VENV)/bench-installed
	$(CARGO) build --release --workspace --bins --examples
	$(PHAZE_PYTHON) bench/run.py $(PARTS)

# A release archive runs on any x86-64 processor with AVX2.
dist:
	scripts/dist

setup:
	@scripts/install verilator make g++

lint: $(VENV)/installed
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- --deny warnings
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy reference bench

$(VENV)/installed: reference/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

$(VENV)/bench-installed: bench/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
