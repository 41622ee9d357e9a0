PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint

setup: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q ngjit
	touch $@

demo: setup
	$(BIN)/python examples/reaction_diffusion.py

test: setup
	$(BIN)/pytest --quiet --numprocesses auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

.PHONY: accuracy
accuracy: setup
	PYTHONPATH=tests $(BIN)/python -m mathlib.accuracy

# The peers are large, so they have an environment of their own. Pass options as ARGS="...".
BENCH_ENV ?= .venv-bench
BENCH := $(BENCH_ENV)/bin/python -m

$(BENCH_ENV)/installed: pyproject.toml
	test -x $(BENCH_ENV)/bin/python || $(PYTHON) -m venv $(BENCH_ENV)
	$(BENCH_ENV)/bin/pip install --quiet --editable ".[bench]"
	touch $@

.PHONY: bench bench-jobs bench-sizes bench-stacks bench-call bench-compile bench-cache bench-pytest
bench: $(BENCH_ENV)/installed
	$(BENCH) bench.race $(ARGS)

bench-jobs: setup
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m bench.jobs $(ARGS)

.PHONY: bench-dynamic bench-first-calls
bench-dynamic: setup
	$(BIN)/python -m bench.dynamic $(ARGS)

bench-first-calls: setup
	$(BIN)/python -m bench.first_calls $(ARGS)

.PHONY: bench-sweep
bench-sweep: setup
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m bench.sweep $(ARGS)

bench-sizes: $(BENCH_ENV)/installed
	$(BENCH) bench.sizes $(ARGS)

bench-stacks: $(BENCH_ENV)/installed
	$(BENCH) bench.stacks

bench-call bench-compile bench-cache: bench-%: $(BENCH_ENV)/installed
	$(BENCH) bench.latency $*

bench-pytest: setup
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest --quiet bench \
		--benchmark-max-time=0.5 --benchmark-columns=min,median,iqr $(ARGS)

.PHONY: soak
soak: setup
	$(BIN)/pytest --quiet --capture=no tests/runtime/soak.py

PYTHONS ?= python3.11 python3.12 python3.13

.PHONY: check-package
check-package: setup
	rm -f dist/ngjit-*
	$(BIN)/python -m build
	tools/check_package.sh dist/ngjit-*.whl $(PYTHONS)

.PHONY: check-versions check-cpus check-arm64
check-versions:
	tools/check_versions.sh .venv-versions --quiet --numprocesses auto

check-cpus: setup
	NGJIT_CPU=sse $(BIN)/pytest --quiet --numprocesses auto
	NGJIT_CPU=avx2 $(BIN)/pytest --quiet --numprocesses auto

# Emulation is about ten times slower. The loader's tests would set up the emulator's own loader.
ARM64_TESTS ?= tests/runtime --ignore tests/runtime/test_loading.py \
	tests/rules/elementwise/test_pointwise.py tests/rules/elementwise/test_formulas.py \
	tests/rules/reductions/test_scans.py tests/rules/linalg/test_norms.py \
	tests/rules/random tests/rules/containers/test_sets.py tests/frontend/control/test_recursion.py \
	tests/fuzz/test_programs.py::test_random_programs_agree_with_numpy

check-arm64:
	tools/check_arm64.sh .venv-arm64 --quiet --numprocesses auto $(ARM64_TESTS)

# The libraries are large, so they have an environment of their own. Pass options as ARGS="...".
LIBRARIES_ENV ?= .venv-libraries

$(LIBRARIES_ENV)/installed: pyproject.toml
	test -x $(LIBRARIES_ENV)/bin/python || $(PYTHON) -m venv $(LIBRARIES_ENV)
	$(LIBRARIES_ENV)/bin/pip install --quiet --editable . \
		astropy librosa pynndescent quantecon scikit-image scikit-learn
	touch $@

.PHONY: check-libraries
check-libraries: $(LIBRARIES_ENV)/installed
	$(LIBRARIES_ENV)/bin/python tools/check_libraries.py $(ARGS)

.PHONY: fuzz-loops
fuzz-loops: setup
	LOOP_PROGRAMS=2000 $(BIN)/pytest --quiet --numprocesses auto tests/frontend/control/test_generated.py

.PHONY: fuzz-nests
fuzz-nests: setup
	NESTS=2000 $(BIN)/pytest --quiet --numprocesses auto tests/passes/scalar/test_random_nests.py

.PHONY: fuzz
fuzz: setup
	PYTHONPATH=tests $(BIN)/python -m fuzz.campaign $(FUZZ_OPTIONS)
