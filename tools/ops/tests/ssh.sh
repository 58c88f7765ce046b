#!/bin/sh
# Calls mcplet-ops from both releases of Claude Code, in both eras, through a real sshd with a
# forced command and an unprivileged account. Needs root, OpenSSH and tests/interop/install.sh.
#
#   ssh.sh PROGRAM
set -eu

# Claude Code starts this as its server, inside the check's loopback-only namespaces. The account
# exists only in sshd's own view of /etc/passwd.
if [ "${1-}" = --connect ]; then
    cd "$2"
    # shellcheck disable=SC2016 # the inner shell expands $PWD
    unshare --mount sh -ec 'mount --bind passwd /etc/passwd; mount -t tmpfs -o mode=755 run /run
        mkdir /run/sshd; /usr/sbin/sshd -f "$PWD/sshd_config"' </dev/null >&2
    exec ssh -T -F none -i key -o UserKnownHostsFile=known_hosts -o ConnectionAttempts=20 \
        mcplet@127.0.0.1 id
fi

program=${1:?usage: ssh.sh PROGRAM}
[ -x /usr/sbin/sshd ] || {
    echo "ssh.sh: needs sshd (Debian: openssh-server)" >&2
    exit 2
}
here=$(cd "$(dirname "$0")" && pwd)
project=$here/../../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install "$program" "$scratch/mcplet-ops"
cd "$scratch"
chmod 755 .
ssh-keygen -qt ed25519 -N '' -f key
ssh-keygen -qt ed25519 -N '' -f host_key
echo "127.0.0.1 $(cat host_key.pub)" >known_hosts
echo "restrict,command=\"$scratch/mcplet-ops --service-manager none\" $(cat key.pub)" >authorized_keys
printf '%s\n' 'root:*:0:0::/:/bin/sh' 'sshd:*:4241:4241::/:/bin/false' 'mcplet:*:4242:4242::/:/bin/sh' >passwd
printf '%s\n' 'ListenAddress 127.0.0.1' "HostKey $scratch/host_key" 'PidFile none' 'StrictModes no' \
    "AuthorizedKeysFile $scratch/authorized_keys" 'AuthenticationMethods publickey' >sshd_config

for release in strict latest; do
    for era in auto legacy; do
        "$project/tests/interop/claude_check.py" --claude "$project/target/interop/bin/claude-$release" \
            --env "MCP_PROTOCOL_NEGOTIATION=$era" --tool whoami -- "$here/ssh.sh" --connect "$scratch" \
            >report || { cat report; exit 1; }
        grep -q 'account\\":\\"mcplet' report || { cat report; exit 1; }
        echo "claude-$release, $(grep -m1 -o '20..-..-..' report): whoami answered as mcplet through sshd"
    done
done
