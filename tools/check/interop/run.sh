#!/bin/sh
# Holds mcplet-check against real clients and real servers, on loopback.
#
#   run.sh [GROUP...]     confirm, verdicts, schemas, configs, servers, own; all of them by default
set -eu

cd "$(dirname "$0")/../../.."
tests/interop/install.sh
# Two more clients, whose configuration files the checker reads.
more=target/interop/configured
clients="@google/gemini-cli@0.72.0 @openai/codex@0.177.4"
if [ "$(cat $more/installed 2>/dev/null)" != "$clients" ]; then
    mkdir -p $more
    echo '{"private": true}' >$more/package.json
    # shellcheck disable=SC2086 # One word a package.
    PATH=$PWD/target/interop/node/bin:$PWD/target/interop/bin:$PATH \
        npm install --prefix $more --ignore-scripts --no-package-lock --no-audit --no-fund $clients
    echo "$clients" >$more/installed
fi
cargo build --workspace --all-features --bins --examples
cargo build --manifest-path benches/peers/Cargo.toml --locked --target-dir target/peers \
    --package peer-rmcp --no-default-features
# Node and tsc find packages only above the file that imports them.
mkdir -p target/interop/peers
cp tools/check/interop/peers/*.mts tools/check/interop/peers/tsconfig.json target/interop/peers
target/interop/bin/node target/interop/node_modules/.bin/tsc --project target/interop/peers
exec tests/interop/isolate.sh \
    BUILT="$(realpath "${CARGO_TARGET_DIR:-target}")/debug" PYTHONPATH="$PWD/tests/interop" \
    target/interop/python2/bin/python -B tools/check/interop/main.py "$@"
