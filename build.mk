# The program, the agent and their installation.

FOLDERS := cli collector report result native common
MODULES := libunwind-generic libelf libdw libzstd zlib liblzma jansson
LAZY_MODULES := libxml-2.0 capstone libmicrohttpd libzip

JDK := $(or $(JAVA_HOME),$(patsubst %/bin/javac,%,$(realpath $(shell command -v javac))))
JNI_FLAGS := -isystem $(JDK)/include -isystem $(JDK)/include/linux
MODULE_FLAGS := $(patsubst -I%,-isystem %, \
	$(shell $(PKG_CONFIG) --cflags $(MODULES) $(LAZY_MODULES) 2>/dev/null))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DPROF_VERSION='"$(VERSION)"' -I. -pthread $(WARNINGS)
LINK = $(CC) $(CFLAGS) -pthread -Wl,--as-needed $(LDFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) -ldeflate -liberty -ldl -lm $(LDLIBS)

sources = $(sort $(wildcard $(addsuffix /*.c,$(1)) $(addsuffix /*/*.c,$(1))))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# Starts a recipe's one command: makes the target's folder, and prints a short line unless V=1.
ifeq ($(V),1)
step = mkdir -p $(@D) &&
else
step = @printf '  %-7s %s\n' $(1) $(patsubst $(BUILD)/%,%,$@) && mkdir -p $(@D) &&
endif

# A recipe that rewrites its target only when the text changes, so that others can depend on it.
remember = @mkdir -p $(@D) && text='$(subst ','\'',$(1))' && \
	{ [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@; }

PROGRAM := $(BUILD)/bin/prof
AGENT := $(BUILD)/lib/libprofagent.so
JIT_LIBRARY := $(BUILD)/lib/libprofjit.so
SHARE := $(BUILD)/share/prof
ARCHIVE := $(BUILD)/obj/libprof.a
SETTINGS := $(BUILD)/obj/settings

ARCHIVE_OBJECTS := $(call objects,$(filter-out cli/main.c cli/dist/%,$(call sources,$(FOLDERS))))
AGENT_OBJECTS := $(call objects,$(filter-out agent/jit/%,$(call sources,agent)))

.PHONY: all install uninstall clean FORCE
all: $(PROGRAM) $(AGENT) $(SHARE)/report.xsd samples

$(BUILD)/obj/packages-found: deps.sh
	@$(DEPS) check build
	@mkdir -p $(@D) && touch $@

$(SETTINGS): FORCE | $(BUILD)/obj/packages-found
	$(call remember,$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS))

$(BUILD)/obj/members: FORCE
	$(call remember,$(patsubst $(BUILD)/%,%,$(ARCHIVE_OBJECTS) $(AGENT_OBJECTS)))

PART_FLAGS = $(MODULE_FLAGS)

$(BUILD)/obj/%.o: %.c $(SETTINGS)
	$(call step,CC) $(CC) $(BASE_FLAGS) $(PART_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# Appended rather than replaced, since files in two folders may share a name.
$(ARCHIVE): $(ARCHIVE_OBJECTS) $(BUILD)/obj/members
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(ARCHIVE_OBJECTS)

$(PROGRAM): $(BUILD)/obj/cli/main.o $(ARCHIVE)
	$(call step,LINK) $(LINK) $^ $(LIBS) -o $@

include agent/agent.mk common/lazy/lazy.mk $(wildcard report/*/*.mk)

$(SHARE)/report.xsd: report/report.xsd
	$(call step,COPY) cp $< $@

ROOT = $(DESTDIR)$(PREFIX)

install: all
	install -D -m 755 $(PROGRAM) '$(ROOT)/bin/prof'
	install -D -m 644 -t '$(ROOT)/lib' $(AGENT) $(MALLOC_LIBRARY) $(JIT_LIBRARY)
	install -D -m 644 -t '$(ROOT)/share/prof' $(SHARE)/report.xsd $(API_JAR) $(VSIX) LICENSE
	install -D -m 644 $(API_HEADER) '$(ROOT)/include/prof.h'
	install -D -m 644 -t '$(ROOT)/share/prof/samples' $(SAMPLE_FILES) $(SAMPLES)/*.class
	install -m 755 -t '$(ROOT)/share/prof/samples' $(SAMPLE_PROGRAMS)

uninstall:
	rm -f '$(ROOT)/bin/prof' '$(ROOT)/lib/libprofagent.so' '$(ROOT)/include/prof.h'
	rm -f '$(ROOT)/lib/libprofmalloc.so' '$(ROOT)/lib/libprofjit.so'
	rm -rf '$(ROOT)/share/prof'

# Only what the build makes, in case BUILD names a folder that holds more.
clean:
	rm -rf $(addprefix $(BUILD)/,obj lint sanitized fuzz tests demo) $(PROGRAM) $(AGENT) $(SHARE)
	rm -f $(API_HEADER) $(MALLOC_LIBRARY) $(JIT_LIBRARY)
	@rmdir $(addprefix $(BUILD)/,bin include lib share) $(BUILD) 2>/dev/null || true

-include $(shell find $(BUILD)/obj $(BUILD)/lint -name '*.d' 2>/dev/null)
