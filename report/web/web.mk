# Builds the files of the web pages into the program. files.h says how to get at them.

WEB_FOLDERS := web viewer monitor
WEB_FILES := $(sort $(foreach folder,$(WEB_FOLDERS),$(foreach type,html css js svg, \
	$(wildcard report/$(folder)/*.$(type) report/$(folder)/*/*.$(type)))))
WEB_TABLE := $(BUILD)/obj/report/web/file_table

$(WEB_TABLE).list: FORCE
	$(call remember,$(WEB_FILES))

$(WEB_TABLE).c: report/web/embed.sh $(WEB_TABLE).list $(WEB_FILES)
	$(call step,EMBED) sh $< $(WEB_FILES) >$@

$(WEB_TABLE).o: $(WEB_TABLE).c report/web/files.h $(SETTINGS)
	$(call step,CC) $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

ARCHIVE_OBJECTS += $(WEB_TABLE).o
$(ARCHIVE): $(WEB_TABLE).o
