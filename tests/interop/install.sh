#!/bin/sh
# Installs the outside clients and SDKs under target/interop, and nothing anywhere else.
#
#   bin/node, bin/conformance, bin/mcp-inspector
#   bin/claude-strict, bin/claude-latest    Claude Code 2.1.286 and 2.1.358
#   node_modules/                           the TypeScript SDK 1.x, client and server 2.x, and tsc
#   issuer/                                 oidc-provider, an authorization server
#   python1/, python2/                      virtual environments with the Python SDK 1.30 and 2.x
#
# The tests hold each release to exact behaviour, so the versions are fixed. A part is installed
# again only when its list of packages changes.
set -eu

into=$(cd "$(dirname "$0")/../.." && pwd)/target/interop

die() {
    echo "install.sh: $*" >&2
    exit 1
}

# once NAME COMMAND...: runs the command unless this very command has already succeeded.
once() {
    stamp=$into/.$1
    shift
    [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$*" ] && return
    echo "install.sh: $*" >&2
    "$@" >&2
    echo "$*" >"$stamp"
}

is_recent_node() {
    [ -x "$1" ] && [ "$("$1" -p 'parseInt(process.versions.node)')" -ge 22 ]
}

install_node() {
    node=$(command -v node || true)
    if ! is_recent_node "$node"; then
        command -v micromamba >/dev/null ||
            die "needs Node.js 22 or later on PATH, or micromamba to install it from conda-forge"
        micromamba create --quiet --yes --prefix "$into/node" --channel conda-forge 'nodejs=22' >&2
        node=$into/node/bin/node
    fi
    ln -sf "$node" "$into/bin/node"
}

npm_install() {
    rm -rf "$into/node_modules"
    echo '{"private": true}' >"$into/package.json"
    PATH=$into/node/bin:$into/bin:$PATH \
        npm install --prefix "$into" --ignore-scripts --no-package-lock --no-audit --no-fund "$@"
    for name in conformance mcp-inspector; do
        ln -sf "../node_modules/.bin/$name" "$into/bin/$name"
    done
    for name in claude-strict claude-latest; do
        ln -sf "../node_modules/$name/claude" "$into/bin/$name"
    done
}

# A tree of its own, so that the issuer's dependencies do not change the clients'.
install_issuer() {
    rm -rf "$into/issuer"
    PATH=$into/node/bin:$into/bin:$PATH \
        npm install --prefix "$into/issuer" --ignore-scripts --no-package-lock --no-audit --no-fund "$@"
}

pip_install() {
    python3 -m venv --clear "$into/$1" || die "needs Python's venv module (Debian: python3-venv)"
    "$into/$1/bin/pip" install --quiet --disable-pip-version-check "$2"
}

case $(uname -sm) in
"Linux x86_64") claude=@anthropic-ai/claude-code-linux-x64 ;;
"Linux aarch64") claude=@anthropic-ai/claude-code-linux-arm64 ;;
*) die "needs Linux on x86_64 or aarch64, not $(uname -sm)" ;;
esac
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "needs Python 3.11 or later as python3"

mkdir -p "$into/bin"
is_recent_node "$into/bin/node" || install_node
once npm npm_install \
    @modelcontextprotocol/conformance@0.2.0-alpha.12 \
    @modelcontextprotocol/sdk@1.32.3 \
    @modelcontextprotocol/client@2.6.0 \
    @modelcontextprotocol/server@2.6.0 \
    @modelcontextprotocol/node@2.1.3 \
    @modelcontextprotocol/inspector@2.12.0 \
    typescript@7.1.2 @types/node@22.20.8 @types/express@5.0.6 \
    "claude-strict@npm:$claude@2.1.286" \
    "claude-latest@npm:$claude@2.1.358"
once issuer install_issuer oidc-provider@9.16.1
once python1 pip_install python1 mcp==1.30.0
once python2 pip_install python2 mcp==2.4.1
