.PHONY: test test-data test-dist test-hosts lint interop package portable bench dist fuzz soak

DIST = cargo run --quiet --package cargo-mcplet -- dist
TARGETS = all
PROGRAMS = hello demo mcplet-ops mcplet-check

# Needs only Rust and a C compiler. This run builds the examples, so the tests need not ask cargo for them.
test: export MCPLET_EXAMPLES = $(abspath $(or $(CARGO_TARGET_DIR),target))/debug/examples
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
	$(DIST) --package mcplet-ops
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

# A run for each program, so that no other program's features reach it.
# For fewer: make dist TARGETS=aarch64,mipsel PROGRAMS=mcplet-ops
dist: $(PROGRAMS:%=dist-%)
dist-hello:
	$(DIST) --target $(TARGETS) --example hello --no-default-features
dist-demo:
	$(DIST) --target $(TARGETS) --example demo
dist-mcplet-%:
	$(DIST) --target $(TARGETS) --package mcplet-$*

# Builds the static files and tries each one; the other processors' under qemu-user.
test-dist:
	tests/package/dist $(TARGETS)

fuzz:
	tests/fuzz/run

soak:
	tests/soak/run
