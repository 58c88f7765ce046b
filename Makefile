.PHONY: test test-data test-hosts lint interop package portable bench dist fuzz soak

# Needs only Rust and a C compiler.
test:
	cargo test --workspace --all-features

# The tests that read public data from outside the repository; see docs/architecture.md.
test-data:
	cargo build --workspace --all-features --examples
	MCPLET_TEST_DATA=$(abspath $(or $(DATA),$(error give DATA=DIR))) \
		cargo test --workspace --all-features --test runtime -- --ignored

# mcplet-ops against real service managers, sshd and file systems, in namespaces. Needs root.
test-hosts: export MCPLET_OPS = $(CURDIR)/dist/$(shell uname -m)-unknown-linux-musl/mcplet-ops
test-hosts:
	tools/dist/build $(shell uname -m) mcplet-ops
	tools/ops/tests/guests/install.sh
	tests/interop/install.sh
	cargo test --package mcplet-ops -- --ignored
	tools/ops/tests/ssh.sh "$$MCPLET_OPS"

lint:
	.ci/lint

interop:
	tests/interop/run.sh
	tools/check/interop/run.sh

package:
	tests/package/run

portable:
	tests/package/portable

bench:
	benches/run

dist:
	tools/dist/build

fuzz:
	tests/fuzz/run

soak:
	tests/soak/run
