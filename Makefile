# Builds prof into $(BUILD), laid out as an installation. docs/building.md lists the targets and
# variables, and deps.sh the packages.

VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# The system's Python is the one that the system's packages are installed for.
PYTHON ?= $(if $(wildcard /usr/bin/python3),/usr/bin/python3,python3)

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:

DEPS = CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' PYTHON='$(PYTHON)' sh deps.sh
SETUP_GOALS := deps test-deps lint-deps fuzz-deps
setup := $(filter $(SETUP_GOALS),$(MAKECMDGOALS))

ifeq ($(setup),)
include build.mk $(wildcard dist.mk cli/*/*.mk) samples/samples.mk
include tests/tests.mk $(wildcard tests/*/*.mk)
else
# The other goals go to a second make, which looks for the libraries and the JDK once they are there.
others := $(filter-out $(SETUP_GOALS),$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS) set-up after-set-up

$(setup): set-up ; @:
set-up:
	@$(DEPS) install build $(patsubst %-deps,%,$(filter-out deps,$(setup)))
	@$(if $(filter test-deps,$(setup)),$(DEPS) tools)

$(others): after-set-up ; @:
after-set-up: set-up
	@$(MAKE) $(others)
endif
