#!/bin/sh
# Prints the C table that holds the given files, which are under report/.
set -eu

echo '#include "report/web/files.h"'
echo 'const struct web_file web_files[] = {'
for file; do
    echo "{\"${file#report/}\", \"\""
    od -An -v -to1 -w64 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo ", $(wc -c <"$file")},"
done
echo '{0}};'
