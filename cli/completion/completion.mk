# The shells' completion, in the folders where they look for it.

BASH_COMPLETION := share/bash-completion/completions/prof
ZSH_COMPLETION := share/zsh/site-functions/_prof

.PHONY: install-completion uninstall-completion clean-completion
all: $(BUILD)/$(BASH_COMPLETION) $(BUILD)/$(ZSH_COMPLETION)

$(BUILD)/$(BASH_COMPLETION): cli/completion/prof.bash
	$(call step,COPY) cp $< $@

$(BUILD)/$(ZSH_COMPLETION): cli/completion/prof.zsh
	$(call step,COPY) cp $< $@

install: install-completion
install-completion: all
	install -D -m 644 $(BUILD)/$(BASH_COMPLETION) '$(ROOT)/$(BASH_COMPLETION)'
	install -D -m 644 $(BUILD)/$(ZSH_COMPLETION) '$(ROOT)/$(ZSH_COMPLETION)'

uninstall: uninstall-completion
uninstall-completion:
	rm -f '$(ROOT)/$(BASH_COMPLETION)' '$(ROOT)/$(ZSH_COMPLETION)'

clean: clean-completion
clean-completion:
	rm -f $(BUILD)/$(BASH_COMPLETION) $(BUILD)/$(ZSH_COMPLETION)
	@cd $(BUILD) 2>/dev/null && rmdir -p $(dir $(BASH_COMPLETION) $(ZSH_COMPLETION)) 2>/dev/null || true
