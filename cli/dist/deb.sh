#!/bin/sh
# deb.sh ROOT FOLDER VERSION MAINTAINER LAZY_USER: packs the installation in ROOT/usr into a .deb in
# FOLDER. LAZY_USER is linked with the libraries that prof loads later.
set -eu
root=$(realpath "$1") folder=$2 version=$3 maintainer=$4 lazy_user=$(realpath "$5")

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "A .deb is built on Debian or Ubuntu, with the package dpkg-dev." >&2
    exit 1
fi

# dpkg-shlibdeps runs only beside a debian/control.
mkdir -p "$root/debian" "$root/DEBIAN" "$root/usr/share/doc/prof"
touch "$root/debian/control"
cp "$lazy_user" "$root/usr/bin/lazy-user"
depends=$(cd "$root" && dpkg-shlibdeps -O "$root/usr/bin/prof" "$root/usr/bin/lazy-user")
rm -r "$root/debian" "$root/usr/bin/lazy-user"

# Debian compresses manuals, and its zsh has a folder of its own for what packages bring.
gzip -9n "$root/usr/share/man/man1/prof.1"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"

cp "$root/usr/share/prof/LICENSE" "$root/usr/share/doc/prof/copyright"
cat >"$root/DEBIAN/control" <<END
Package: prof
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Section: devel
Priority: optional
Description: sampling profiler for Java and native code
 Shows Java, native and kernel frames in one stack, for any HotSpot JVM,
 started with any flags, in any container.
END
chmod -R a+rX,go-w "$root"
dpkg-deb --root-owner-group --build "$root" "$folder"
