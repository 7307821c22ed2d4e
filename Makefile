# make sim | test | test-python | synth | bench | dist | wheel. README.md says what each does.
CARGO ?= cargo
# The trigger to simulate or synthesise; without one, the built-in example.
DIR ?=
BOARD ?= ecp5-5g-evn
# The example's engines to synthesise.
FINGERPRINT ?= rabin estrin barycentric
PHAZE = $(CARGO) run --quiet --
VENV = .tools/python
BENCH_VENV = .tools/bench
# Tests that need outside data and Python peers run only if PHAZE_DATA names that data.
PEERS = $(if $(PHAZE_DATA),$(VENV)/installed)
export PHAZE_PYTHON ?= $(abspath $(VENV)/bin/python)

.PHONY: sim test test-python synth bench dist wheel setup python lint

sim: setup
	$(CARGO) build
	$(PHAZE) sim $(if $(DIR),"$(DIR)")

test: setup $(PEERS)
	@scripts/install tclsh=tcl iverilog $(if $(PHAZE_DATA),ghdl chromium)
	$(CARGO) test --workspace $(if $(PHAZE_DATA),-- --include-ignored)

test-python: setup $(VENV)/installed
	$(CARGO) build --profile test --workspace --lib
	install $(or $(CARGO_TARGET_DIR),target)/debug/lib_native.so python/phaze/_native.abi3.so
	PYTHONPATH=$(CURDIR)/python $(VENV)/bin/python -m pytest

synth: setup python
	$(CARGO) build
ifeq ($(DIR),)
	set -e; for engine in $(FINGERPRINT); do $(PHAZE) synth --board $(BOARD) --fingerprint $$engine; done
else
	$(PHAZE) synth "$(DIR)" --board $(BOARD)
endif

bench: setup $(BENCH_VENV)/installed
	@test -n "$(PHAZE_DATA)" || { echo 'Set PHAZE_DATA to the folder of models and events' >&2; exit 2; }
	@test -x /usr/bin/time || scripts/install gnu-time=time
	rm -rf target/bench/*
	$(CARGO) build --release --workspace --lib --bins --examples
	$(BENCH_VENV)/bin/python bench/run.py $(PARTS)

# A release archive, or a wheel, runs on any x86-64 processor with AVX2.
dist:
	@scripts/install make g++ cmake
	scripts/dist

wheel: python
	@scripts/install make g++ cmake
	scripts/dist wheel

setup:
	@scripts/install verilator make g++ cmake

python:
	@scripts/install python3
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/install venv-module=python3-venv

lint: setup $(VENV)/installed
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- --deny warnings
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy reference bench import/events/src python/phaze python/tests

$(VENV)/installed: reference/requirements.txt
$(BENCH_VENV)/installed: bench/requirements.txt
$(VENV)/installed $(BENCH_VENV)/installed: | python
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
