# The library that memory-consumption preloads. Its own sources are no part of the agent.

MALLOC_LIBRARY := $(BUILD)/lib/libprofmalloc.so
MALLOC_OBJECTS := $(call objects,$(wildcard agent/allocation/malloc_*.c))
AGENT_OBJECTS := $(filter-out $(MALLOC_OBJECTS),$(AGENT_OBJECTS))
MALLOC_SHARED_OBJECTS := $(call objects,$(addprefix agent/,allocation/sender.c channel_address.c \
	libc_support.c sealed_memory.c sampler/context_copy.c sampler/exec_environment.c \
	sampler/invitation.c sampler/sample_ring.c))

all: $(MALLOC_LIBRARY)

ifeq ($(shell grep -ls SampledObjectAlloc $(JDK)/include/jvmti.h),)
$(call objects,agent/allocation/java_allocations.c): JNI_FLAGS += -DJVMTI_HEADER_LACKS_SAMPLING
endif

# Any other model of thread-local storage may call malloc.
$(MALLOC_OBJECTS): PART_FLAGS = -fPIC -fvisibility=hidden -U_FORTIFY_SOURCE -fno-builtin \
	-ftls-model=initial-exec

$(MALLOC_LIBRARY): $(MALLOC_OBJECTS) $(MALLOC_SHARED_OBJECTS)
	$(call step,LINK) $(LINK) -shared -Wl,-z,defs,-z,nodelete,-z,now $^ -ldl -o $@
