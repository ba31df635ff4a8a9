# Tests and linters.

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
SUPPORT_OBJECTS := $(call objects,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
SUPPORT := $(BUILD)/obj/libsupport.a

SANITIZED := $(BUILD)/sanitized
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Every core, unless the user chose a number of jobs.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
RUN_PYTHON = PROF_BUILD='$(abspath $(BUILD))' $(PYTHON)

.PHONY: test test-programs unit-tests sanitized-tests accuracy soak bench lint lint-all lint-format lint-python lint-js

test:
	@$(DEPS) check build
	@$(PKG_CONFIG) --exists cmocka && $(PYTHON) -c 'import pytest' 2>/dev/null || $(DEPS) check test
	@$(MAKE) $(PARALLEL) test-programs sanitized-tests
	@$(RUN_PYTHON) tests/run.py $(UNIT_TESTS) \
		--sanitized $(patsubst %.c,$(SANITIZED)/%,$(UNIT_SOURCES) $(FUZZ_SOURCES))

test-programs: all unit-tests $(TOOLS) node_modules/.installed
unit-tests: $(UNIT_TESTS) ; @:

sanitized-tests:
	@$(MAKE) BUILD=$(SANITIZED) CFLAGS='-O1 -g $(SANITIZERS)' unit-tests fuzz-replays

$(SUPPORT): $(SUPPORT_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS) $(TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(SUPPORT) $(ARCHIVE)
	$(call step,LINK) $(LINK) $^ $(LIBS) $$($(PKG_CONFIG) --libs cmocka) -o $@

accuracy: all $(TOOLS)
	$(RUN_PYTHON) tests/accuracy/run.py $(ACCURACY_OPTIONS)

soak: all
	SOAK_CYCLES=$(or $(SOAK_CYCLES),200) $(RUN_PYTHON) -m pytest -q -s tests/e2e/test_harm_cycles.py

# All of them, or with BENCH=NAME one. Each runs even if another misses a limit.
bench: all $(TOOLS)
	@status=0; for script in tests/bench/bench_$(or $(BENCH),*).py; do \
		echo "== $$script"; $(RUN_PYTHON) $$script || status=1; done; exit $$status

# A file that passed is not looked at again until it, or a header that it includes, changes.
LINTED := $(sort $(shell find $(FOLDERS) agent samples tests -name '*.[ch]' 2>/dev/null))
LINT_FLAGS = $(BASE_FLAGS) $(MODULE_FLAGS) $(JNI_FLAGS)

# How far clang's analyzer follows each function. Its own 225000 takes four times as long.
ANALYZER_NODES ?= 50000

# Programs to be profiled export functions that no header declares.
$(BUILD)/lint/samples/%.ok: LINT_FLAGS += -Wno-missing-prototypes
$(BUILD)/lint/tests/%.ok: LINT_FLAGS += -Wno-missing-prototypes
$(BUILD)/lint/tests/e2e/workloads/regions.ok: LINT_FLAGS += -fopenmp
$(BUILD)/lint/tests/e2e/workloads/uneven_ranks.ok: LINT_FLAGS += \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I mpich))

lint:
	@$(DEPS) check lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-all

lint-all: lint-format lint-python lint-js $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(LINTED)))

lint-format:
	@clang-format --dry-run --Werror $(LINTED)

lint-python:
	@$(PYTHON) -m flake8 tests

lint-js: node_modules/.installed
	@node_modules/.bin/biome ci --error-on-warnings --no-errors-on-unmatched --colors=off .
	@for project in $(wildcard report/jsconfig.json report/*/jsconfig.json); do \
		node_modules/.bin/tsc --checkJs --noEmit -p $$project || exit; done

node_modules/.installed: package-lock.json
	npm ci --silent --ignore-scripts --no-audit --no-fund && touch $@

$(BUILD)/lint/%.ok: %.c .clang-tidy $(SETTINGS)
	$(call step,LINT) $(CC) $(LINT_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	@clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $@
