#!/bin/sh
# Runs a command where it can reach nothing but what it starts itself.
#
#   isolate.sh [NAME=VALUE...] COMMAND [ARG...]
#
# The command gets a new network namespace with only loopback, an empty HOME and TMPDIR, and no
# environment but those two, the given variables and a PATH of target/interop/bin and the system's
# directories. A new PID namespace ends whatever it leaves running. Needs Linux, `unshare` and
# `ip`, and root or unprivileged user namespaces.
set -eu

[ $# -gt 0 ] || {
    echo "usage: isolate.sh [NAME=VALUE...] COMMAND [ARG...]" >&2
    exit 2
}
PATH=$(cd "$(dirname "$0")/../.." && pwd)/target/interop/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
for program in unshare:util-linux ip:iproute2; do
    command -v "${program%:*}" >/dev/null || {
        echo "isolate.sh: needs ${program%:*} (Debian: ${program#*:})" >&2
        exit 2
    }
done

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
trap 'exit 130' INT TERM
[ "$(id -u)" -eq 0 ] && as_root= || as_root=--map-root-user

# setpriv ends the namespace if this script is killed. The inner shell stays as process 1, where it
# reaps orphans and the command keeps its usual signal handling.
# shellcheck disable=SC2016 # the inner shell expands "$@"
env -i PATH="$PATH" HOME="$home" TMPDIR="$home" setpriv --pdeathsig KILL \
    unshare ${as_root:+"$as_root"} --net --pid --kill-child --mount-proc \
    sh -c 'ip link set lo up && env "$@"; exit' isolate.sh "$@"
