#!/bin/sh
# Builds a Debian root for each real service manager under target/guests. Needs root, debootstrap
# and 1 GB; takes a few minutes the first time. MIRROR chooses a Debian mirror.
set -eu

command -v debootstrap >/dev/null || {
    echo "install.sh: needs root and debootstrap (Debian: debootstrap)" >&2
    exit 2
}
guests=$(cd "$(dirname "$0")/../../../.." && pwd)/target/guests
mkdir -p "$guests"
cd "$guests"

if [ ! -e base.done ]; then
    rm -rf base
    unshare --mount debootstrap --variant=minbase --include=busybox,nginx-light,procps,sudo,curl \
        bookworm base ${MIRROR:+"$MIRROR"}
    # Installing a package must start nothing.
    printf '#!/bin/sh\nexit 101\n' >base/usr/sbin/policy-rc.d
    chmod +x base/usr/sbin/policy-rc.d
    echo force-unsafe-io >base/etc/dpkg/dpkg.cfg.d/unsafe-io
    touch base.done
fi

guest() {
    name=$1
    shift
    [ ! -e "$name.done" ] || return 0
    rm -rf "$name"
    cp -a base "$name"
    DEBIAN_FRONTEND=noninteractive unshare --pid --fork --mount-proc="$name/proc" \
        chroot "$name" apt-get install --yes --no-install-recommends "$@"
    touch "$name.done"
}
guest systemd systemd-sysv libpam-systemd dbus polkitd openssh-server
guest openrc openrc sysvinit-core
guest initd sysvinit-core sysv-rc
guest runit runit
