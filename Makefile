.PHONY: test test-data lint interop bench dist fuzz soak

# Needs only Rust and a C compiler.
test:
	cargo test --workspace --all-features

# The tests that read public data from outside the repository; see docs/architecture.md.
test-data:
	cargo build --workspace --all-features --examples
	MCPLET_TEST_DATA=$(abspath $(or $(DATA),$(error give DATA=DIR))) \
		cargo test --workspace --all-features --test runtime -- --ignored

lint:
	.ci/lint

interop:
	tests/interop/run.sh
	tools/check/interop/run.sh

bench:
	benches/run

dist:
	tools/dist/build

fuzz:
	tests/fuzz/run

soak:
	tests/soak/run
