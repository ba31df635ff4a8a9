#!/bin/sh
# Fails if a folder includes what the table in docs/architecture.md does not allow it.
set -eu
status=0

# allow FOLDER PATTERN: what else than its own headers the folder may include.
allow() {
    if grep -rnE --include='*.[ch]' '^ *# *include *"' "$1" |
        grep -vE "include *\"($1/|${2:-$1/})[^.]*\\.h\""; then
        echo "$1/ may not include that; see docs/architecture.md." >&2
        status=1
    fi
}

allow common
allow agent 'common/([a-z]+_wire|clock|hash)'
allow native 'common/'
allow result '(native|common)/'
allow collector '(native|result|common)/'
allow report '(native|result|common)/'
allow cli '(collector|report|native|result|common)/'
exit $status
