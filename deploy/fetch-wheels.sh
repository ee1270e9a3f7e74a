#!/usr/bin/env bash
# Gathers all that install.sh needs into deploy/wheels, on any machine with a network.
# usage: fetch-wheels.sh [PYTHON_VERSION [ARCHITECTURE]]    (default: 3.11 aarch64)
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
version=${1:-3.11}
architecture=${2:-aarch64}
wheels=${WHEELS:-$deploy/wheels}
python=${PYTHON:-python3}

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$built" "$deploy/.."

# pip does not take a newer manylinux tag to include the older ones. 2.31 is Ubuntu 20.04's glibc.
platforms=(--platform "manylinux2014_$architecture")
for glibc in $(seq 17 31); do
    platforms+=(--platform "manylinux_2_${glibc}_$architecture")
done
rm -f "$wheels"/nextlook-*.whl
"$python" -m pip download --quiet --dest "$wheels" --only-binary :all: \
    --python-version "$version" "${platforms[@]}" "$(echo "$built"/*.whl)[area,devices]"
echo "Wheels for Python $version on $architecture are in $wheels"
