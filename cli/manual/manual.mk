# The man page: the prose in prof.1.in, around the reference that prof prints from its tables.

MANUAL := share/man/man1/prof.1

.PHONY: install-manual uninstall-manual clean-manual
all: $(BUILD)/$(MANUAL)

$(BUILD)/$(MANUAL): cli/manual/prof.1.in $(PROGRAM)
	$(call step,MAN) $(PROGRAM) -print-manual <$< >$@

install: install-manual
install-manual: all
	install -D -m 644 $(BUILD)/$(MANUAL) '$(ROOT)/$(MANUAL)'

uninstall: uninstall-manual
uninstall-manual:
	rm -f '$(ROOT)/$(MANUAL)'

clean: clean-manual
clean-manual:
	rm -f $(BUILD)/$(MANUAL)
	@cd $(BUILD) 2>/dev/null && rmdir -p $(dir $(MANUAL)) 2>/dev/null || true
