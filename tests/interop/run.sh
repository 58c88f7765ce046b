#!/bin/sh
# Runs the servers against real clients, the official conformance suite and nginx.
#
#   run.sh [GROUP...]     the groups in run.py, such as claude or conformance; all by default
set -eu

cd "$(dirname "$0")/../.."
tests/interop/install.sh
cargo build --workspace --all-features --bins --examples
exec tests/interop/isolate.sh \
    BUILT="$(realpath "${CARGO_TARGET_DIR:-target}")/debug" \
    target/interop/python2/bin/python tests/interop/run.py "$@"
