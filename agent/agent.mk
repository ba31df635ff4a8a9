# The agent, and the header and jar through which a program calls it.

API_HEADER := $(BUILD)/include/prof.h
API_JAR := $(SHARE)/prof.jar
API_CLASSES := $(BUILD)/obj/agent/classes

JIT_OBJECTS := $(call objects,$(call sources,agent/jit))

all: $(API_HEADER) $(API_JAR) $(JIT_LIBRARY)

include $(wildcard agent/*/*.mk)

# Not fortified, since musl has none of those functions and a preload must not fail there.
$(AGENT_OBJECTS) $(JIT_OBJECTS): PART_FLAGS = $(JNI_FLAGS) -fPIC -fvisibility=hidden -U_FORTIFY_SOURCE

# prof.h finds a loaded agent by its soname. nodelete, since its threads and exit handlers outlive a
# dlclose; now, since a vfork child must not enter the loader.
$(AGENT): $(AGENT_OBJECTS) $(BUILD)/obj/members
	$(call step,LINK) $(LINK) -shared -Wl,-soname,$(@F),-z,defs,-z,nodelete,-z,now \
		$(AGENT_OBJECTS) -ldl -o $@

$(JIT_LIBRARY): $(JIT_OBJECTS) $(AGENT)
	$(call step,LINK) $(LINK) -shared -Wl,-z,defs,-z,now,-rpath,'$$ORIGIN' $^ -o $@

$(API_HEADER): agent/api/prof.h | $(SETTINGS)
	$(call step,COPY) cp $< $@

$(API_JAR): agent/api/prof/Prof.java | $(SETTINGS)
	$(call step,JAR) rm -rf $(API_CLASSES) && mkdir -p $(API_CLASSES) && \
		$(JDK)/bin/javac -g -source 8 -target 8 -Xlint:all,-options -d $(API_CLASSES) $< && \
		$(JDK)/bin/jar cf $@ -C $(API_CLASSES) prof
