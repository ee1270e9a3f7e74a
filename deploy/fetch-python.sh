#!/usr/bin/env bash
# Puts conda-forge's Python 3.11 in deploy/python, for a board whose own is older, such as a Jetson.
# It needs micromamba and a network. usage: fetch-python.sh [ARCHITECTURE]    (default: aarch64)
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
architecture=${1:-aarch64}
command -v micromamba >/dev/null || { echo "fetch-python.sh: install micromamba first" >&2; exit 2; }

rm -rf "$deploy/python"
micromamba create --quiet --yes --always-copy --override-channels --channel conda-forge \
    --platform "linux-${architecture/x86_64/64}" --prefix "$deploy/python" \
    --relocate-prefix /opt/nextlook-python python=3.11
echo "Python 3.11 for $architecture is in $deploy/python"
