# Fuzz targets: with clang and libFuzzer for `make fuzz`, and with replay.c for `make test`.

FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz_*.c)
FUZZ ?= $(FUZZ_SOURCES:tests/fuzz/fuzz_%.c=%)
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(FUZZ:%=$(FUZZ_BUILD)/tests/fuzz/fuzz_%)

FUZZ_PROGRAMS := $(FUZZ_SOURCES:%.c=$(BUILD)/%)
FUZZ_MAIN := $(call objects,tests/fuzz/replay.c)
FUZZ_MAIN_FLAGS :=
FUZZ_SUPPORT := $(BUILD)/obj/libfuzzsupport.a

.PHONY: fuzz fuzzers fuzz-replays
fuzz: fuzzers
	@$(PYTHON) tests/fuzz/run.py --seconds $(FUZZ_SECONDS) $(FUZZERS) -- $(FUZZ_FLAGS)

fuzzers:
	@$(DEPS) check fuzz
	@$(MAKE) $(PARALLEL) BUILD=$(FUZZ_BUILD) CC=clang FUZZ_MAIN= FUZZ_MAIN_FLAGS=-fsanitize=fuzzer \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZERS)

fuzz-replays: $(FUZZ_PROGRAMS) ; @:

$(FUZZ_SUPPORT): $(call objects,$(filter-out $(FUZZ_SOURCES) %/replay.c,$(wildcard tests/fuzz/*.c)))
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(FUZZ_MAIN) $(FUZZ_SUPPORT) $(SUPPORT) $(ARCHIVE)
	$(call step,LINK) $(LINK) $(FUZZ_MAIN_FLAGS) $(STAND_INS:%=-Wl,--wrap=%) $(filter %.o,$^) \
		$(filter %.a,$^) $(LIBS) $$($(PKG_CONFIG) --libs cmocka) -o $@

$(BUILD)/tests/fuzz/fuzz_options: \
	$(call objects,agent/channel_address.c agent/standalone/options.c agent/standalone/problem.c)
$(BUILD)/tests/fuzz/fuzz_options: STAND_INS := process_search container_search debug_folders_add \
	pmu_name_encode tracefs_event_id uarch_add_events perf_events_check

$(BUILD)/tests/fuzz/fuzz_perf_data: $(BUILD)/tests/fuzz/recorded/libchain.so
$(BUILD)/tests/fuzz/fuzz_perf_data: STAND_INS := file_read

# The corpus knows it by this build id.
$(BUILD)/tests/fuzz/recorded/libchain.so: tests/e2e/workloads/call_chain.c
	$(call step,CC) $(CC) -I. -O2 -shared -fPIC -fno-omit-frame-pointer -momit-leaf-frame-pointer \
		-Wl,--build-id=0x0123456789abcdef $< -o $@
