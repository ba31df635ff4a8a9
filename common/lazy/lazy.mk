# The libraries that prof loads when it first needs them. library.h says why.

# A program that is linked with all that we use of them, from which tools learn what we need.
LAZY_USER := $(BUILD)/obj/common/lazy/user
LAZY_SONAMES := $(BUILD)/obj/common/lazy/sonames

$(LAZY_USER).versions: FORCE
	$(call remember,$(shell $(PKG_CONFIG) --modversion $(LAZY_MODULES) 2>/dev/null))

$(LAZY_USER): $(wildcard common/lazy/*.h) $(LAZY_USER).versions $(SETTINGS)
	$(call step,LINK) { echo 'int main(void) { return 0; }'; \
		sed -n 's/^#define \(\w*\) .*/void \1(void), (*use_\1)(void) = \1;/p' common/lazy/*.h; } | \
		$(CC) $(LDFLAGS) -x c - -x none $$($(PKG_CONFIG) --libs $(LAZY_MODULES)) -lpfm -o $@

$(LAZY_SONAMES).c: $(LAZY_USER)
	$(call step,LIST) LC_ALL=C readelf -d $< >$@.txt && \
		{ echo 'const char *const lazy_library_sonames[] = {'; \
		sed -n 's/.*(NEEDED).*\[\(.*\)\]/"\1",/p' $@.txt; echo '0};'; } >$@

$(LAZY_SONAMES).o: $(LAZY_SONAMES).c
	$(call step,CC) $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

ARCHIVE_OBJECTS += $(LAZY_SONAMES).o
$(ARCHIVE): $(LAZY_SONAMES).o
