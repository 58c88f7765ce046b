#!/bin/sh
# Becomes the init of a throw-away guest. Run it as process 1 of new mount, PID, network, UTS and
# IPC namespaces:
#
#   boot.sh ROOT SCRATCH PROGRAM INIT [ARG...]
#
# The guest sees ROOT through an overlay in memory, PROGRAM as /usr/local/bin/mcplet-ops, loopback
# and a few harmless devices. It cannot change the kernel's settings, clock or modules. If CGROUP
# names an empty cgroup2 directory, that becomes the guest's whole cgroup tree. If JOURNAL
# names a directory, the journal is kept there, and so outlives the guest.
set -eu

[ $$ -eq 1 ] || {
    echo "boot.sh: must be process 1 of its own namespaces" >&2
    exit 2
}
root=$1 scratch=$2 program=$3
shift 3

if [ -n "${CGROUP:-}" ]; then
    echo 0 >"$CGROUP/cgroup.procs"
    CGROUP='' exec unshare --cgroup "$0" "$root" "$scratch" "$program" "$@"
fi

mount -t tmpfs scratch "$scratch"
cd "$scratch"
mkdir upper work guest
mount -t overlay -o "lowerdir=$root,upperdir=upper,workdir=work" guest guest
cd guest
install "$program" usr/local/bin/mcplet-ops
rm usr/sbin/policy-rc.d
echo guest >etc/hostname
hostname guest
echo 127.0.0.1 localhost guest >etc/hosts
echo nameserver 127.0.0.1 >etc/resolv.conf
ip link set lo up
[ -z "${JOURNAL:-}" ] || mount --mkdir --bind "$JOURNAL" var/log/journal

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
# The journal tells boots apart by this.
cat proc/sys/kernel/random/uuid >../boot_id
mount --bind -o ro ../boot_id proc/sys/kernel/random/boot_id
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* dev
touch dev/console
[ "${CGROUP-unset}" = unset ] || mount -t cgroup2 cgroup2 sys/fs/cgroup

mkdir outer
pivot_root . outer
umount --lazy /outer
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot,-mknod,-syslog \
    env -i container=mcplet PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
