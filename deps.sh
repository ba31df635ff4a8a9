#!/bin/sh
# Finds and installs what prof needs. The Makefile calls this; see docs/building.md.
#
#   deps.sh check GROUP...     names what is missing, and the command that installs it
#   deps.sh install GROUP...   installs what is missing, with apt or dnf
#   deps.sh tools              fetches the tests' other JDKs and tools, with micromamba
#   deps.sh kernel             unpacks the distribution's kernel, for the tests in QEMU
set -eu

# A `-` stands where a distribution has no such package.
PACKAGES='
group  probe    argument                  apt                   dnf
build  command  make                      make                  make
build  compiler -                         gcc                   gcc
build  library  libc.so                   libc6-dev             glibc-devel
build  command  pkg-config                pkg-config            pkgconf-pkg-config
build  jdk      include/jvmticmlr.h       default-jdk-headless  java-devel
build  module   libunwind-generic         libunwind-dev         libunwind-devel
build  module   libelf                    libelf-dev            elfutils-libelf-devel
build  module   libdw                     libdw-dev             elfutils-devel
build  module   libxml-2.0                libxml2-dev           libxml2-devel
build  module   libzstd                   libzstd-dev           libzstd-devel
build  module   zlib                      zlib1g-dev            zlib-devel
build  module   liblzma                   liblzma-dev           xz-devel
build  module   capstone                  libcapstone-dev       capstone-devel
build  module   jansson                   libjansson-dev        jansson-devel
build  module   libmicrohttpd             libmicrohttpd-dev     libmicrohttpd-devel
build  module   libzip                    libzip-dev            libzip-devel
build  library  libdeflate.so             libdeflate-dev        libdeflate-devel
build  library  libiberty.a               libiberty-dev         binutils-devel
build  library  libpfm.so                 libpfm4-dev           libpfm-devel
test   module   cmocka                    libcmocka-dev         libcmocka-devel
test   command  ssh                       openssh-client        openssh-clients
test   file     /usr/sbin/sshd            openssh-server        openssh-server
test   command  mpirun.openmpi            openmpi-bin           -
test   module   ompi                      libopenmpi-dev        -
test   command  mpirun.mpich              mpich                 -
test   module   mpich                     libmpich-dev          -
test   command  gfortran                  gfortran              gcc-gfortran
test   file     /usr/share/doc/libomp-dev libomp-dev            -
test   module   tbb                       libtbb-dev            tbb-devel
test   python   pytest                    python3-pytest        python3-pytest
test   python   xdist                     python3-pytest-xdist  python3-pytest-xdist
test   python   selenium                  python3-selenium      python3-selenium
test   command  chromium                  chromium              chromium
test   command  chromedriver              chromium-driver       chromedriver
test   command  npm                       npm                   nodejs-npm
test   command  callgrind_annotate        valgrind              valgrind
test   command  podman                    podman                podman
test   command  runc                      runc                  runc
test   command  newuidmap                 uidmap                shadow-utils
test   command  bwrap                     bubblewrap            bubblewrap
test   command  musl-gcc                  musl-tools            musl-gcc
test   python   pyte                      python3-pyte          python3-pyte
test   command  g++                       g++                   gcc-c++
test   command  objcopy                   binutils              binutils
test   command  xz                        xz-utils              xz
test   command  clang                     clang                 clang
test   command  ld.lld                    lld                   lld
test   command  dwz                       dwz                   dwz
test   command  perf                      linux-perf            perf
test   command  ip                        iproute2              iproute
test   command  strace                    strace                strace
test   command  xmllint                   libxml2-utils         libxml2
test   library  libc.a                    libc6-dev             glibc-static
test   library  libasan.so                gcc                   libasan
test   library  libubsan.so               gcc                   libubsan
test   jdk      lib/src.zip               openjdk-N-source      java-src
test   file     /usr/share/java/h2.jar    libh2-java            -
test   file     /usr/share/java/derby.jar libderby-java         -
test   file     /usr/share/doc/libc6-dbg  libc6-dbg             -
test   command  clojure                   clojure               clojure
test   file     /usr/share/i18n/locales/de_DE  locales          glibc-locale-source
test   command  groff                     groff-base            groff-base
test   command  zsh                       zsh                   zsh
test   file     /usr/share/bash-completion/bash_completion  bash-completion  bash-completion
test   command  dpkg-shlibdeps            dpkg-dev              -
guest  python   pytest                    python3-pytest        python3-pytest
guest  library  libc.a                    libc6-dev             glibc-static
guest  command  qemu-system-x86_64        qemu-system-x86       qemu-system-x86-core
guest  command  busybox                   busybox-static        busybox
guest  command  cpio                      cpio                  cpio
fuzz   module   cmocka                    libcmocka-dev         libcmocka-devel
fuzz   command  clang                     clang                 clang
fuzz   command  llvm-symbolizer           llvm                  llvm
fuzz   fuzzer   -                         libclang-rt-dev       compiler-rt
lint   module   mpich                     libmpich-dev          -
lint   file     /usr/share/doc/libomp-dev libomp-dev            -
lint   command  clang-format              clang-format          clang-tools-extra
lint   command  clang-tidy                clang-tidy            clang-tools-extra
lint   command  npm                       npm                   nodejs-npm
lint   python   flake8                    python3-flake8        python3-flake8
'
TEST_JDKS='8 11 17 21 25'

# What the tests take from conda-forge, each into a folder of its own.
TOOLS='
folder       proof                                    packages
ittapi       lib/libittnotify.a                       --no-deps ittapi-static
python       bin/python3                              python=3.13
dotnet       lib/dotnet/dotnet                        dotnet-sdk=10
apptainer    bin/apptainer                            apptainer
sysroot      x86_64-conda-linux-gnu/sysroot           sysroot_linux-64=2.17
pprof        bin/go                                   go-nocgo=1.23
code-server  bin/code-server                          code-server
'

: "${CC:=cc}" "${PKG_CONFIG:=pkg-config}" "${PYTHON:=/usr/bin/python3}"

probe_command() { command -v "$1"; }
probe_compiler() { $CC --version; }
probe_file() { test -e "$1"; }
probe_fuzzer() { ls "$(clang -print-runtime-dir)"/libclang_rt.fuzzer*.a; }
probe_jdk() { test -e "$(java_home)/$1"; }
probe_library() { test -e "$($CC -print-file-name="$1")"; }
probe_module() { $PKG_CONFIG --exists "$1"; }
probe_python() { $PYTHON -c "import $1"; }

java_home() {
    echo "${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}"
}

is_root() { [ "$(id -u)" = 0 ]; }
has() { command -v "$1" >/dev/null; }

missing_packages() {
    echo "$PACKAGES" | while read -r group probe argument apt dnf; do
        case " $* " in *" $group "*) ;; *) continue ;; esac
        "probe_$probe" "$argument" </dev/null >/dev/null 2>&1 && continue
        if has dnf && ! has apt-get; then echo "$dnf"; else echo "$apt"; fi
    done | grep -vx -e - | sort -u | xargs
}

check() {
    missing=$(missing_packages "$@")
    [ -n "$missing" ] || return 0
    case $1 in build) goal=deps ;; *) goal=$1-deps ;; esac
    echo "Missing packages: $missing" >&2
    if [ -n "${JAVA_HOME:-}" ] && ! probe_jdk include/jvmticmlr.h; then
        echo "JAVA_HOME is $JAVA_HOME, which holds no JDK." >&2
    fi
    echo "Install them with: make $goal" >&2
    return 1
}

as_root() {
    echo "$*"
    if is_root; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        echo "That command needs root, and there is no sudo. Run it as root." >&2
        return 1
    fi
}

install() {
    missing=$(missing_packages "$@")
    [ -n "$missing" ] || return 0
    if has apt-get; then
        # One unreachable repository need not stop us; the install says if it mattered.
        as_root apt-get update -qq || true
        default_jdk=$(apt-cache depends default-jdk-headless | grep -om1 'openjdk-[0-9]*' || true)
        apt-cache show linux-perf >/dev/null 2>&1 || # Ubuntu has another name for it.
            missing=$(echo "$missing" | sed s/linux-perf/linux-tools-generic/)
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
            -o DPkg::Lock::Timeout=300 $(echo "$missing" | sed "s/openjdk-N/$default_jdk/")
    elif has dnf; then
        as_root dnf install -y $missing
    else
        echo "Found neither apt nor dnf. Install your system's equivalents of: $missing" >&2
        return 1
    fi
}

fetch() {
    folder=$1 proof=$2
    shift 2
    [ -e "$folder/$proof" ] && return 0
    echo "Fetching $* into $folder"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$@" </dev/null ||
        echo "$* could not be fetched; the tests that need it will skip." >&2
}

# Unpacked and not installed, which would start an engine for the whole machine.
unpack_docker() {
    [ ! -e "$1/usr/sbin/dockerd" ] && has apt-get || return 0
    echo "Unpacking Docker into $1"
    mkdir -p "$1"
    apt-cache show docker.io >/dev/null 2>&1 || as_root apt-get update -qq || true
    apt-cache show docker-cli >/dev/null 2>&1 && client=docker-cli || client=
    (cd "$1" && apt-get download -qq docker.io containerd $client) ||
        echo "Docker could not be fetched; the tests that need it will skip." >&2
    for package in "$1"/*.deb; do
        [ ! -e "$package" ] || { dpkg -x "$package" "$1" && rm "$package"; }
    done
}

jdk_folder() {
    # Root's go where the tests that run as an ordinary user can read them.
    if is_root; then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
    echo "${PROF_TEST_JDKS:-$cache/prof/jdks}"
}

# Unpacked and not installed, which would change what this machine boots.
kernel() {
    folder=$(dirname "$(jdk_folder)")/kernel
    [ ! -e "$folder/boot" ] || return 0
    package=$(apt-cache depends linux-image-cloud-amd64 linux-image-virtual |
        grep -om1 'linux-image-[0-9].*')
    echo "Unpacking $package into $folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$package" &&
        dpkg --fsys-tarfile ./*.deb | tar -x ./boot && rm ./*.deb)
}

tools() {
    jdks=$(jdk_folder)
    umask 022
    unpack_docker "$(dirname "$jdks")/docker"
    if ! has micromamba; then
        echo "Without micromamba, the tests use only the JDKs and tools that are installed already."
        return 0
    fi
    for version in $TEST_JDKS; do
        [ -x "$(echo /usr/lib/jvm/java-"$version"-openjdk*/bin/javac | cut -d' ' -f1)" ] ||
            fetch "$jdks/$version" bin/javac "openjdk=$version"
    done
    echo "$TOOLS" | sed '/^$/d' | tail -n +2 | while read -r name proof packages; do
        fetch "$(dirname "$jdks")/$name" "$proof" $packages
    done
}

case ${1:-} in
check | install | tools | kernel) "$@" ;;
*) echo "usage: $0 check GROUP... | install GROUP... | tools | kernel" >&2 && exit 2 ;;
esac
