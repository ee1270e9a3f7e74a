#!/usr/bin/env bash
# Installs from deploy/ on emulated 64-bit ARM, with Debian's Python and with the one that
# fetch-python.sh brings, and checks each against this machine's answers. See docs/contributing.md.
set -euo pipefail

here=$(cd "$(dirname "$0")/../.." && pwd)
for tool in qemu-aarch64-static mmdebstrap micromamba nextlook; do
    command -v $tool >/dev/null || { echo "arm.sh: $tool is not installed" >&2; exit 2; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3-venv,libstdc++6 \
    bookworm debian
# onnxruntime reads the processor's features there, and qemu would show it this machine's.
mkdir -p debian/proc
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features "fp asimd cpuid" "CPU implementer" 0x41 \
        "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd08 "CPU revision" 3
    echo
done >debian/proc/cpuinfo

# A script in the interpreter's place, so that the kernel need not know of ARM programs.
emulate() {
    mv "$1" "$1.arm"
    cat >"$1" <<END
#!/bin/sh
exec qemu-aarch64-static -L "$work/debian" -0 "\$0" "\$(readlink -f "\$0").arm" "\$@"
END
    chmod +x "$1"
}

check() {
    local arm=$1/opt/nextlook/bin
    [ "$("$arm/python" -c 'import platform; print(platform.machine())')" = aarch64 ]
    "$arm/nextlook" doctor drone.toml --seconds 1 >doctor.txt || true
    cat doctor.txt
    grep -Eq '^ok +onnxruntime' doctor.txt
    grep -Eq '^ok +model' doctor.txt
    "$arm/nextlook" classify demo/model.nlm test.npz | diff - classified.txt
    "$arm/nextlook" replay --check demo/flight.nll
}

mkdir source
git -C "$here" ls-files -z | tar -C "$here" --null -T - -c | tar -C source -x
source/deploy/fetch-wheels.sh 3.11 aarch64
nextlook demo --out demo >/dev/null
nextlook simulate cabin dinghy --looks 12 --seed 1 -o test.npz
nextlook classify demo/model.nlm test.npz >classified.txt
printf 'model = "demo/model.nlm"\n[inputs.radar]\nport = "loop://"\n' >drone.toml

echo "With Debian's Python:"
emulate "$work/debian/usr/bin/python3.11"
PYTHON=$work/debian/usr/bin/python3.11 DESTDIR=$work/stock source/deploy/install.sh >/dev/null
check "$work/stock"

echo "With the Python that fetch-python.sh brings:"
source/deploy/fetch-python.sh aarch64
emulate "$work/source/deploy/python/bin/python3.11"
DESTDIR=$work/brought source/deploy/install.sh >/dev/null
check "$work/brought"
echo "Both installs agree with this machine."
