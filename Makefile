# Every target first installs what it needs and this Debian machine lacks (scripts/setup).
# ARGS goes to the target's last command: make test ARGS='-k redis', make bench ARGS='--quick idle'.

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/loopwatch
# Debian's Python, which is the one that sees Debian's pytest.
PYTHON := /usr/bin/python3
FUZZERS := $(patsubst tests/fuzz/%_fuzzer.cc,%,$(wildcard tests/fuzz/*_fuzzer.cc))
export TEST_BUILD_DIR := $(CURDIR)/build/test
export TEST_PREFIX := $(CURDIR)/build/test/prefix
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

configure = cmake --preset $(1) > /dev/null

.NOTPARALLEL:
.PHONY: build demo test-build test test-cluster test-platforms stress sanitize fuzz lint
.PHONY: bench bench-publish dashboards package clean

build:
	scripts/setup build
	$(call configure,release)
	cmake --build --preset release

demo: build
	scripts/setup demo
	$(TOOLS)/node24/bin/node demo/main.mjs build/release/bin/loopwatch $(ARGS)

test-build:
	scripts/setup build test
	$(call configure,test)
	cmake --build --preset test
	rm -rf "$(TEST_PREFIX)"
	cmake --install "$(TEST_BUILD_DIR)" --prefix "$(TEST_PREFIX)" > /dev/null

test: test-build
	ctest --test-dir "$(TEST_BUILD_DIR)" --output-on-failure --no-tests=error
ifneq ($(shell command -v micromamba),)
	scripts/setup deploy
	$(PYTHON) -m pytest $(ARGS)
else
	$(PYTHON) -m pytest --ignore tests/integration/test_deploy.py $(ARGS)
	@echo "NOT RUN: test_deploy.py. Debian has no Helm or Kustomize; install micromamba to get them."
endif

test-cluster:
	tests/cluster/run $(ARGS)

# The probes under glibc 2.28, and cross-built for arm64 under qemu-user.
test-platforms: test-build
	scripts/setup platforms
	cmake -S . -B build/arm64 -G Ninja --toolchain cmake/arm64.cmake -DCMAKE_BUILD_TYPE=Release \
	  -DLOOPWATCH_BUILD_AGENT=OFF > /dev/null
	cmake --build build/arm64
	$(PYTHON) -m pytest tests/integration/other_platforms.py $(ARGS)

stress: test-build
	$(PYTHON) -m pytest -m stress $(ARGS)

sanitize: sanitize-asan sanitize-tsan

sanitize-%: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/tsan.supp
sanitize-%:
	scripts/setup build test
	$(call configure,$*)
	cmake --build --preset $*
	ctest --test-dir build/$* --output-on-failure --no-tests=error
	TEST_BUILD_DIR=build/$* TEST_PREFIX=build/$* $(PYTHON) -m pytest -m sanitize $(ARGS)

fuzz: $(FUZZERS:%=fuzz-%)

# The corpus and any input that fails are kept in build/fuzz.
fuzz-%:
	scripts/setup build test fuzz
	$(call configure,fuzz)
	cmake --build --preset fuzz --target $*_fuzzer
	mkdir -p build/fuzz/corpus/$*
	build/fuzz/tests/fuzz/$*_fuzzer -max_total_time=30 -timeout=10 -verbosity=0 -print_final_stats=1 \
	  -artifact_prefix=build/fuzz/$*- $(ARGS) build/fuzz/corpus/$* $(wildcard tests/fuzz/seeds/$*)

lint:
	scripts/setup build test lint
	scripts/lint $(ARGS)

bench: test-build
	scripts/setup bench
	cmake --build --preset test --target bench_programs
	PYTHONPATH=tests/integration $(PYTHON) tests/bench/main.py $(ARGS)

bench-publish:
	PYTHONPATH=tests/integration $(PYTHON) tests/bench/publish.py

dashboards:
	scripts/setup dashboards
	$(TOOLS)/node24/bin/node dashboards/src/generate.ts dashboards/json

package: build
	scripts/setup package
	cd build/release && cpack && PATH="$(TOOLS)/node24/bin:$$PATH" npm pack --loglevel error ./npm

clean:
	rm -rf build
