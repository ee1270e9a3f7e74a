#!/usr/bin/env bash
# Installs or upgrades nextlook on a companion computer from deploy/wheels, with no network.
# It keeps an existing configuration, udev rules and flight logs. Run it as root.
# With DESTDIR set, it only lays the files out under that folder.
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
wheels=${WHEELS:-$deploy/wheels}
root=${DESTDIR:-}

fail() { echo "install.sh: $1" >&2; exit 2; }
compgen -G "$wheels/nextlook-*.whl" >/dev/null || fail "no wheels in $wheels; run fetch-wheels.sh first"
[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run this as root"

python=${PYTHON:-python3}
if [ -z "${PYTHON:-}" ] && [ -d "$deploy/python" ]; then
    rm -rf "$root/opt/nextlook-python"
    mkdir -p "$root/opt"
    cp -R "$deploy/python" "$root/opt/nextlook-python"
    python=$root/opt/nextlook-python/bin/python3.11
fi
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "this needs Python 3.11 or later; run fetch-python.sh where you ran fetch-wheels.sh"

"$python" -m venv "$root/opt/nextlook"
pip=("$root/opt/nextlook/bin/pip" install --quiet --disable-pip-version-check --no-index --find-links "$wheels")
# A rebuilt wheel may carry the version number of the one already installed.
"${pip[@]}" --force-reinstall "$(echo "$wheels"/nextlook-*.whl)[area,devices]"

keep() { [ -e "$2" ] || install -D -m 644 "$1" "$2"; }
keep "$deploy/drone.toml" "$root/etc/nextlook/nextlook.toml"
keep "$deploy/70-nextlook.rules" "$root/etc/udev/rules.d/70-nextlook.rules"
keep "$deploy/70-nextlook.conf" "$root/etc/sysctl.d/70-nextlook.conf"
install -D -m 644 "$deploy/nextlook.service" "$root/etc/systemd/system/nextlook.service"

if [ -z "$root" ]; then
    id nextlook >/dev/null 2>&1 || useradd --system --groups dialout --shell /usr/sbin/nologin nextlook
    install -d -o nextlook -g nextlook /var/lib/nextlook
    ln -sf /opt/nextlook/bin/nextlook /usr/local/bin/nextlook
    sysctl --quiet --load /etc/sysctl.d/70-nextlook.conf
    udevadm control --reload
    udevadm trigger --subsystem-match=tty
    systemctl daemon-reload
fi

cat <<'NEXT'
Installed. Next:
  1. Put your devices' serial numbers in /etc/udev/rules.d/70-nextlook.rules, and replug them.
  2. Edit /etc/nextlook/nextlook.toml.
  3. sudo -u nextlook nextlook doctor /etc/nextlook/nextlook.toml
  4. sudo systemctl enable nextlook && sudo systemctl restart nextlook
NEXT
