#!/bin/sh
# stand_ins.sh AGENT FOLDER: makes an empty library for each that the agent needs besides libc.
#
# From glibc 2.34 on, libc has all that libdl and libpthread had, and an image that keeps only what
# its programs need has lost those two. The agent looks in FOLDER last.
set -eu
agent=$1 folder=$2

mkdir -p "$folder"
for name in $(LC_ALL=C objdump -p "$agent" | awk '$1 == "NEEDED" { print $2 }'); do
    case $name in libc.so.* | ld-*) continue ;; esac
    LC_ALL=C objdump -p "$agent" | awk -v wanted="$name:" '
        $1 == "required" { library = $3; next }
        library == wanted && NF == 4 { print $4, "{};" }' >"$folder/versions"
    ${CC:-cc} -shared -nostdlib -s -x c /dev/null -o "$folder/$name" -Wl,-soname,"$name" \
        -Xlinker --version-script="$folder/versions"
    rm "$folder/versions"
done
