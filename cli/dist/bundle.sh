#!/bin/sh
# bundle.sh ROOT LAUNCHER LAZY_USER: makes the installation in ROOT independent of the system's
# libraries. LAZY_USER is linked with those that prof loads later.
set -eu
root=$1 launcher=$2 lazy_user=$3
licenses=$root/share/prof/licenses

# A library of the system's that is loaded later must find our glibc's parts, not the system's own.
GLIBC_PARTS='libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1
    libnss_compat.so.2 libnss_dns.so.2 libnss_files.so.2'

debian_package() {
    real=$(readlink -f "$1")
    { dpkg-query -S "$real" || dpkg-query -S "${real#/usr}"; } 2>/dev/null | sed 's/: .*//;q' | grep .
}

# Copies the licence of the package that holds a file, and says where its source is to be had.
credit() {
    if package=$(debian_package "$1"); then
        texts=/usr/share/doc/${package%:*}/copyright
        source=$(dpkg-query -W -f '${source:Package} ${source:Version}' "$package")
    elif package=$(rpm -qf --qf '%{NAME}' "$(readlink -f "$1")" 2>/dev/null); then
        texts=$(rpm -q --licensefiles "$package" | grep ^/ || true)
        source=$(rpm -q --qf '%{SOURCERPM} (%{LICENSE})' "$package")
    else
        echo "$1 belongs to no package, so its licence is not in the tarball." >&2
        return
    fi
    mkdir -p "$licenses/${package%:*}"
    for text in $texts; do
        cp -L "$text" "$licenses/${package%:*}/" || echo "The tarball lacks that licence." >&2
    done
    printf '%-26s %-22s %s\n' "$(basename "$1")" "${package%:*}" "$source" >>"$licenses/README"
}

mkdir -p "$root/libexec" "$licenses"
mv "$root/bin/prof" "$root/libexec/prof.bin"
cp "$launcher" "$root/bin/prof"

cat >"$licenses/README" <<END
The libraries in libexec/ are unchanged copies from $(. /etc/os-release && echo "$PRETTY_NAME"),
and can be replaced there. libiberty is linked into libexec/prof.bin, and libc into bin/prof.
Each line has a file, the folder with its licence, and the distribution's source package.

END

needed=$(LC_ALL=C ldd "$root/libexec/prof.bin")
cp -L "$(echo "$needed" | awk '$1 ~ /^\// { print $1 }')" "$root/libexec/prof"
libraries=$({ echo "$needed" && LC_ALL=C ldd "$lazy_user"; } | awk '$2 == "=>" { print $3 }')
glibc=$(dirname "$(echo "$libraries" | grep -m1 '/libc\.so')")
for part in $GLIBC_PARTS; do
    [ ! -e "$glibc/$part" ] || libraries="$libraries $glibc/$part"
done
for library in $(printf '%s\n' $libraries | sort -u); do
    cp -L "$library" "$root/libexec/"
    credit "$library"
done
credit "$(${CC:-cc} -print-file-name=libiberty.a)"

# Debian's files refer to these.
[ ! -d /usr/share/common-licenses ] || cp -RL /usr/share/common-licenses "$licenses/"
