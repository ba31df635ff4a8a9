# The samples are built beside copies of their sources, so that reports find the source lines.

SAMPLES := $(SHARE)/samples
SAMPLE_SOURCES := $(addprefix $(SHARE)/,$(wildcard samples/*.java samples/*.c))
SAMPLE_CLASSES := $(patsubst %.java,%.class,$(filter %.java,$(SAMPLE_SOURCES)))
SAMPLE_FILES := $(SAMPLE_SOURCES) $(SAMPLES)/libmixedmode.so
SAMPLE_PROGRAMS := $(SAMPLES)/matrix

# Not the user's CFLAGS: the samples show what prof makes of optimised code without frame pointers.
SAMPLE_CC = cd $(@D) && $(CC) -std=gnu11 -Wall -Wextra -O2 -g -fomit-frame-pointer

.PHONY: samples demo
samples: $(SAMPLE_CLASSES) $(SAMPLE_FILES) $(SAMPLE_PROGRAMS)

$(SAMPLE_SOURCES): $(SHARE)/%: % | $(SETTINGS)
	$(call step,COPY) cp $< $@

$(SAMPLE_CLASSES): %.class: %.java
	$(call step,JAVAC) $(JDK)/bin/javac -g -source 8 -target 8 -Xlint:all,-options -d $(@D) $<

$(SAMPLES)/libmixedmode.so: $(SAMPLES)/mixed_mode.c
	$(call step,CC) $(SAMPLE_CC) $(JNI_FLAGS) -fPIC -shared $(<F) -o $(@F)

$(SAMPLES)/matrix: $(SAMPLES)/matrix.c
	$(call step,CC) $(SAMPLE_CC) $(<F) -o $(@F)

demo: all
	$(PROGRAM) -collect hotspots -r '$(BUILD)/demo/r@@@{at}' -- \
		$(JDK)/bin/java -cp $(SAMPLES) MatrixMultiplication
