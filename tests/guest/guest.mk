# What an ordinary user gets from a stock kernel's settings, tested in QEMU. Not part of `make test`.

.PHONY: test-guest
test-guest: all
	@$(DEPS) install guest
	@$(DEPS) kernel
	PYTHONPATH=tests/e2e $(RUN_PYTHON) -m pytest -q tests/guest
