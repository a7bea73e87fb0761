# Every target does its own set-up in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
CORE := CMakeLists.txt $(shell find cpp/meps cpp/bindings -type f)
CPP := $(shell find cpp examples/cpp -name '*.?pp')
CMAKE := PATH="$(BIN):$$PATH" cmake
JOBS := $(shell getconf _NPROCESSORS_ONLN)

.PHONY: run test lint test-cpp benchmark format clean

run: .venv/installed
	$(BIN)/meps reproduce $(ARGS)

test: .venv/extras .venv/with-test
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: .venv/extras .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/with-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# Needs the doctest headers, such as Debian's doctest-dev.
test-cpp: .venv/with-lint
	$(CMAKE) -S . -B build/sanitized -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS=-O1 \
		-DMEPS_TESTS=ON -DMEPS_STRICT=ON -DMEPS_SANITIZE=address,undefined
	$(CMAKE) --build build/sanitized -j $(JOBS)
	build/sanitized/meps_tests

benchmark: .venv/extras .venv/with-benchmark .venv/with-quantum-benchmark
	$(CMAKE) -S . -B build/benchmark -G Ninja -DMEPS_BENCHMARKS=ON
	$(CMAKE) --build build/benchmark -j $(JOBS)
	build/benchmark/meps_benchmark
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/history.py
	$(BIN)/python benchmarks/quantum.py
	$(BIN)/python benchmarks/experts.py
	$(BIN)/python benchmarks/thought.py
	$(BIN)/python benchmarks/sweeps.py
	$(BIN)/python benchmarks/tables.py $(TABLES)

clean:
	rm -rf .venv build dist

PIP := $(BIN)/python -m pip --disable-pip-version-check

.venv/created:
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet 'pip>=25.1'
	touch $@

.venv/installed: .venv/created pyproject.toml $(CORE)
	$(PIP) install --quiet --editable .
	touch $@

# It stands in for .venv/installed, so that the core is built once.
.venv/extras: .venv/created pyproject.toml $(CORE)
	$(PIP) install --quiet --editable '.[cluster,quantum]'
	touch $@ .venv/installed

.venv/with-%: .venv/created pyproject.toml
	$(PIP) install --quiet --group $*
	touch $@
