# Each target creates the environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
CLANG ?= clang++
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp src -name __pycache__ -prune -o -type f -print)
# A fixed build directory and build tools keep rebuilds incremental.
INSTALL := $(BIN)/pip install --quiet --no-build-isolation
FINGERPRINT := $(BIN)/cmake -G Ninja -DCMAKE_BUILD_TYPE=Release -DNOISECORE_FINGERPRINT=ON \
	-DNOISECORE_WERROR=ON
BENCH := $(VENV)/.extra-bench $(VENV)/.imblearn $(VENV)/.installed
SANITIZED := $(abspath build/sanitized)
NATIVE_TESTS := tests/kernels tests/ensemble tests/learners tests/clustering tests/outliers \
	tests/selection/test_relief.py tests/table/test_folds.py

.PHONY: demo docs test fuzz lint sanitize emulate bench bench-peers bench-scaling bench-sweep \
	package clean

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py build/demo

test: $(VENV)/.extra-test $(VENV)/.imblearn $(VENV)/.installed
	$(BIN)/pytest -q -n auto --dist worksteal

docs: $(VENV)/.extra-docs $(VENV)/.installed
	$(BIN)/sphinx-build --quiet --fail-on-warning --jobs auto docs build/docs

# The parsers on mutated files, with far more examples than `make test` draws.
fuzz: $(VENV)/.extra-test $(VENV)/.installed
	$(BIN)/pytest -q -n auto --hypothesis-profile=fuzz tests/fuzz

lint: $(VENV)/.extra-lint $(VENV)/.extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports --no-cache
	find cpp tests benchmarks -name '*.[ch]pp' | xargs $(BIN)/clang-format --dry-run --Werror

# The native tests under AddressSanitizer and UBSan; needs GCC on Linux. Python itself leaks at exit.
sanitize: $(VENV)/.extra-test
	$(INSTALL) --no-deps --upgrade --target $(SANITIZED) -Cbuild-dir=build/sanitize \
		-Ccmake.define.NOISECORE_SANITIZE=ON .
	PYTHONPATH=$(SANITIZED) ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest -q -n auto --dist worksteal --capture=sys $(NATIVE_TESTS)

# The kernels must give bit-identical output on older x86 CPUs and on ARM. Needs x86-64 Linux with
# qemu-user and g++-aarch64-linux-gnu.
emulate: $(VENV)/.created
	$(FINGERPRINT) -B build/x86 && $(BIN)/cmake --build build/x86 -j $$(nproc)
	$(FINGERPRINT) -B build/arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ && $(BIN)/cmake --build build/arm -j $$(nproc)
	build/x86/fingerprint > build/fingerprint.txt
	qemu-x86_64 -cpu Nehalem build/x86/fingerprint | cmp - build/fingerprint.txt
	qemu-aarch64 build/arm/fingerprint | cmp - build/fingerprint.txt

# Results are saved in .benchmarks, and compared with the last run there.
bench: bench-peers bench-scaling bench-sweep

bench-peers: $(BENCH)
	$(BIN)/pytest -q benchmarks --benchmark-autosave --benchmark-columns=min \
		$(if $(wildcard .benchmarks/*/0*.json),--benchmark-compare)

bench-scaling: $(BENCH)
	$(BIN)/python -m benchmarks.peak
	$(BIN)/python -m benchmarks.scaling .benchmarks \
		$(addprefix --compare ,$(wildcard .benchmarks/scaling.json))

bench-sweep: $(BENCH)
	$(BIN)/python -m benchmarks.sweep .benchmarks

# Checks the last commit. Needs Clang, as CLANG if it has another name.
package: $(VENV)/.created
	$(BIN)/python tests/check_packages.py $(CLANG)

clean:
	rm -rf $(VENV) build

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip setuptools scikit-build-core pybind11 cmake ninja
	touch $@

$(VENV)/.installed: $(VENV)/.created $(SOURCES)
	$(INSTALL) -Cbuild-dir=build/release .
	touch $@

$(VENV)/.extra-%: $(VENV)/.created pyproject.toml
	$(INSTALL) -Cbuild-dir=build/release '.[$*]'
	touch $@ $(VENV)/.installed

# As an extra, imbalanced-learn would pin an older scikit-learn, although it runs on the newest.
$(VENV)/.imblearn: $(VENV)/.created
	$(BIN)/pip install --quiet --no-deps imbalanced-learn sklearn-compat
	touch $@
