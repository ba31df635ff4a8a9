# The VS Code extension. A .vsix is a zip file, which the JDK's jar can write.

VSIX := $(BUILD)/share/prof/prof-hotspots.vsix
VSIX_STAGE := $(BUILD)/obj/vsix
VSIX_SCRIPTS := $(wildcard report/vscode/*.js)

.PHONY: vsix
vsix: $(VSIX)
all: vsix

$(VSIX): $(wildcard report/vscode/*) LICENSE Makefile | $(SETTINGS)
	$(call step,VSIX) rm -rf $(VSIX_STAGE) && mkdir -p $(VSIX_STAGE)/extension && \
	cp $(VSIX_SCRIPTS) $(VSIX_STAGE)/extension && cp LICENSE $(VSIX_STAGE)/extension/LICENSE.txt && \
	cp report/vscode/content-types.xml '$(VSIX_STAGE)/[Content_Types].xml' && \
	sed s/@VERSION@/$(VERSION)/ report/vscode/package.json >$(VSIX_STAGE)/extension/package.json && \
	sed s/@VERSION@/$(VERSION)/ report/vscode/extension.vsixmanifest >$(VSIX_STAGE)/extension.vsixmanifest && \
	$(JDK)/bin/jar cfM $@ -C $(VSIX_STAGE) .
