#!/bin/sh
# Holds mcplet-check against real clients and real servers, on loopback.
#
#   run.sh [GROUP...]     confirm, servers, own; all of them by default
set -eu

cd "$(dirname "$0")/../../.."
tests/interop/install.sh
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
