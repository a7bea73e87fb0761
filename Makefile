# Every target does its own set-up in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
CORE := CMakeLists.txt $(shell find cpp/meps cpp/bindings -type f)
CPP := $(shell find cpp examples/cpp -name '*.?pp')
CMAKE := PATH="$(BIN):$$PATH" cmake
COMMA := ,
JOBS := $(shell getconf _NPROCESSORS_ONLN)
# Many images set it, and each of the tests' processes would then compile its modules anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run reproduce test test-slow lint test-cpp fuzz docs benchmark format clean

run: .venv/installed
	$(BIN)/meps reproduce invasion deceptive maintenance $(ARGS)
	mkdir -p results
	$(BIN)/meps train MountainCar-v0 --rules 4 --out results/MountainCar-v0.meps

reproduce: .venv/extras
	$(BIN)/meps reproduce $(ARGS)

test: .venv/extras .venv/with-test
	$(BIN)/pytest --numprocesses auto --dist worksteal -m 'not slow' $(ARGS)

test-slow: .venv/extras .venv/with-test
	$(BIN)/pytest --numprocesses auto --dist worksteal -m slow $(ARGS)

lint: .venv/extras .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	cpp/check_includes.sh

format: .venv/with-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# Needs the doctest headers, such as Debian's doctest-dev.
test-cpp: .venv/with-lint
	$(call test-under,address$(COMMA)undefined,build/address)
	$(call test-under,thread,build/thread)
	sed -n '/^```sh/,/^```$$/{/```/!p}' docs/cpp.md | PATH="$(BIN):$$PATH" sh -e > build/example.log
	grep -A 2 '^```text' docs/cpp.md | tail -n 2 > build/example.shown
	tail -n 2 build/example.log | diff build/example.shown -

define test-under
	$(CMAKE) -S . -B $(2) -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS=-O1 \
		-DMEPS_TESTS=ON -DMEPS_STRICT=ON -DMEPS_SANITIZE=$(1)
	$(CMAKE) --build $(2) -j $(JOBS)
	$(2)/meps_tests
endef

# Python is not built with the sanitizers, so GCC's runtime must be loaded before it.
fuzz: build/fuzz/installed
	ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		build/fuzz/bin/python tests/fuzzers.py $(or $(ARGS),300)

# The version is fixed, since a commit during this long build would change it and fail the install.
build/fuzz/installed: pyproject.toml $(CORE)
	$(PYTHON) -m venv build/fuzz
	SKBUILD_CMAKE_DEFINE=MEPS_SANITIZE=address,undefined CXXFLAGS=-O1 SKBUILD_CMAKE_BUILD_TYPE=Debug \
		SETUPTOOLS_SCM_PRETEND_VERSION_FOR_MEPS=0+fuzz build/fuzz/bin/pip install --quiet --editable .
	touch $@

# From scratch, since Sphinx repeats no warning for a page that has not changed.
docs: .venv/extras .venv/with-docs
	rm -rf build/site build/doctrees docs/reference/api
	PATH="$(BIN):$$PATH" sphinx-build --quiet --fail-on-warning --conf-dir docs \
		--doctree-dir build/doctrees . build/site

benchmark: .venv/extras .venv/with-benchmark .venv/with-quantum-benchmark .venv/with-deep-benchmark
	$(CMAKE) -S . -B build/benchmark -G Ninja -DMEPS_BENCHMARKS=ON
	$(CMAKE) --build build/benchmark -j $(JOBS)
	build/benchmark/meps_benchmark
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/values.py
	$(BIN)/python benchmarks/deep_rl.py
	$(BIN)/python benchmarks/short_policies.py
	$(BIN)/python benchmarks/own_tasks.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/twins.py
	$(BIN)/python benchmarks/history.py
	$(BIN)/python benchmarks/quantum.py
	$(BIN)/python benchmarks/quantum_learning.py
	$(BIN)/meps reproduce quantum-search quantum-xor quantum-maintenance --out build/results
	$(BIN)/meps reproduce resetting locusts colours --out build/results
	$(BIN)/python benchmarks/experts.py
	$(BIN)/python benchmarks/streams.py sines
	$(BIN)/python benchmarks/streams.py steps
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
	$(PIP) install --quiet --editable '.[cluster,compiled,quantum,sklearn]'
	touch $@ .venv/installed

.venv/with-%: .venv/created pyproject.toml
	$(PIP) install --quiet --group $*
	touch $@
