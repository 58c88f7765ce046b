#!/bin/sh
# Builds a Debian root for each real service manager under target/guests, or only for those named.
# Needs root, debootstrap and 2 GB. MIRROR chooses a Debian mirror.
#
#   install.sh [systemd] [openrc] [initd] [runit] [uml]
#
# `uml` is systemd with User-mode Linux, for tests that need a kernel of their own.
set -eu

command -v debootstrap >/dev/null || {
    echo "install.sh: needs root and debootstrap (Debian: debootstrap)" >&2
    exit 2
}
guests=$(cd "$(dirname "$0")/../../../.." && pwd)/target/guests
mkdir -p "$guests"
cd "$guests"

# Each NAME.done lists what that root holds, so that a package added here reaches an existing root.
add_packages() {
    root=$1
    shift
    [ "$(cat "$root.done" 2>/dev/null)" != "$*" ] || return 0
    DEBIAN_FRONTEND=noninteractive unshare --pid --fork --mount-proc="$root/proc" \
        chroot "$root" sh -ec 'apt-get install --yes --no-install-recommends "$@"; apt-get clean' sh "$@"
    echo "$*" >"$root.done"
}

if [ ! -e base.done ]; then
    rm -rf base
    mkdir -p base/etc/dpkg/dpkg.cfg.d
    printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/locale/*' \
        >base/etc/dpkg/dpkg.cfg.d/guest
    unshare --mount debootstrap --variant=minbase bookworm base ${MIRROR:+"$MIRROR"}
    # Installing a package must start nothing.
    printf '#!/bin/sh\nexit 101\n' >base/usr/sbin/policy-rc.d
    chmod +x base/usr/sbin/policy-rc.d
    touch base.done
fi

[ $# -gt 0 ] || set -- systemd openrc initd runit uml
for name; do
    case $name in
    systemd) packages='systemd-sysv libpam-systemd dbus polkitd openssh-server postgresql supervisor
        dnsmasq nftables iptables cron logrotate podman crun' ;;
    openrc) packages='openrc sysvinit-core openssh-server opendoas' ;;
    initd) packages='sysvinit-core sysv-rc dropbear-bin nftables' ;;
    runit) packages='runit openssh-server' ;;
    uml) packages='systemd-sysv dbus openssh-server user-mode-linux' ;;
    *)
        echo "install.sh: there is no guest named $name" >&2
        exit 2
        ;;
    esac
    if [ ! -e "$name.done" ]; then
        rm -rf "$name"
        cp -a base "$name"
    fi
    # shellcheck disable=SC2086 # One word a package.
    add_packages "$name" busybox curl iproute2 nginx-light openssh-client openssl procps sudo $packages
done
