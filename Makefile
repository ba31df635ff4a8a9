VERSION := 0.1.0
BUILD ?= build
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
PACKAGES := libunwind-generic libelf libdw libxml-2.0 libzstd zlib liblzma capstone jansson

CFLAGS ?= -O2 -g
PROF_CFLAGS = -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -DPROF_VERSION='"$(VERSION)"' -I. -pthread \
	$(shell pkg-config --cflags $(PACKAGES))
LIBS = $(shell pkg-config --libs $(PACKAGES)) -liberty -lm -pthread
JNI_CFLAGS = -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux

sources = $(wildcard $(addsuffix /*.c,$(1)) $(addsuffix /*/*.c,$(1)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))

all: $(BUILD)/bin/prof $(BUILD)/lib/libprofagent.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROF_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/bin/prof: $(call objects,cli collector report result native common)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(LIBS) -o $@

$(BUILD)/lib/libprofagent.so: $(call sources,agent) $(wildcard agent/*.h common/agent_wire.h)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -I. $(JNI_CFLAGS) $(CFLAGS) -fPIC -shared -fvisibility=hidden $(filter %.c,$^) -pthread -o $@

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
