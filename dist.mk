# The tarball that runs on any x86-64 Linux, the recipes that wrap it in an image, and the .deb.

DIST ?= $(BUILD)/dist
DIST_WORK := $(DIST)/work
TARBALL := $(DIST)/prof-$(VERSION)-linux-x86_64.tar.gz
DEB_MAINTAINER ?= The prof project

# glibc 2.17, where `make test-deps` puts it.
TOOL_FOLDERS := $(if $(PROF_TEST_JDKS),$(dir $(PROF_TEST_JDKS:/=)),/var/cache/prof \
	$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/prof)
SYSROOT ?= $(firstword $(wildcard $(TOOL_FOLDERS:=/sysroot/x86_64-conda-linux-gnu/sysroot)))

# --sysroot alone links the host's libc. musl lacks what fortified and inlined calls turn into.
PORTABLE_CC = $(CC) --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 \
	-L$(SYSROOT)/lib64 -U_FORTIFY_SOURCE -D__NO_STRING_INLINES
# The system's libraries must come before the stand-ins for them; see cli/dist/stand_ins.sh.
MULTIARCH_FOLDERS := /lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu
AGENT_RUNPATH := $(MULTIARCH_FOLDERS):/lib64:/usr/lib64:/lib:/usr/lib:\$$$$ORIGIN/prof
PORTABLE := $(DIST_WORK)/portable
PORTABLE_FILES := lib/libprofagent.so lib/libprofmalloc.so lib/libprofjit.so \
	share/prof/samples/libmixedmode.so share/prof/samples/matrix

# An installation under $(1), in which all that runs in a target is built for the old glibc.
define stage
	rm -rf $(1)
	+@$(MAKE) -s --assume-old=all install DESTDIR= PREFIX=$(1)
	for file in $(PORTABLE_FILES); do cat $(PORTABLE)/$$file >$(1)/$$file || exit; done
	strip --strip-debug $(1)/bin/prof $(1)/lib/*.so
	CC='$(CC)' sh cli/dist/stand_ins.sh $(1)/lib/libprofagent.so $(1)/lib/prof
endef

.PHONY: dist deb portable-parts clean-dist

portable-parts:
	@test -e '$(SYSROOT)/usr/lib64/libc.so' || { \
		echo "The agent is built against glibc 2.17, and there is no such sysroot." >&2; \
		echo "Set SYSROOT, or fetch one with micromamba on the PATH: make test-deps" >&2; exit 1; }
	@$(MAKE) BUILD=$(PORTABLE) CC='$(PORTABLE_CC)' --assume-old=$(PORTABLE)/obj/packages-found \
		LDFLAGS='$(LDFLAGS) -Wl,--enable-new-dtags,-rpath,$(AGENT_RUNPATH)' \
		$(addprefix $(PORTABLE)/,$(PORTABLE_FILES))

$(DIST_WORK)/launcher: cli/dist/launcher.c
	$(call step,CC) $(CC) $(BASE_FLAGS) -Os -s -static $< -o $@

dist: all portable-parts $(DIST_WORK)/launcher
	$(call stage,$(DIST_WORK)/prof)
	CC='$(CC)' sh cli/dist/bundle.sh $(DIST_WORK)/prof $(DIST_WORK)/launcher $(LAZY_USER)
	tar -C $(DIST_WORK) --sort=name --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w \
		-czf $(TARBALL) prof
	cp cli/dist/Dockerfile cli/dist/prof.def $(DIST)
	printf '%s\n' '*' '!$(notdir $(TARBALL))' >$(DIST)/.dockerignore

deb: all portable-parts
	$(call stage,$(DIST_WORK)/deb/usr)
	sh cli/dist/deb.sh $(DIST_WORK)/deb $(DIST) $(VERSION) '$(DEB_MAINTAINER)' $(LAZY_USER)

clean: clean-dist
clean-dist:
	rm -rf $(DIST_WORK) $(TARBALL) $(DIST)/prof_$(VERSION)_*.deb
	rm -f $(addprefix $(DIST)/,Dockerfile .dockerignore prof.def)
	@rmdir $(DIST) 2>/dev/null || true
