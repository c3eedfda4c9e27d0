# Tests run real networks, so everything shares one optimised build.
CARGO_FLAGS := --release --workspace --locked
BINARY := target/release/framewire
RUFF := target/test-venv/bin/ruff
RUFF_FLAGS := --no-cache --line-length 120
WEB_SOURCES := $(shell find web-demo/src web-demo/public -type f) $(addprefix web-demo/,.npmrc index.html package.json tsconfig.json vite.config.ts)

.PHONY: run build test test-one test-consumers test-exporters lint bench weights schemas

run: weights
	$(BINARY) serve $(ARGS)

build: web-demo/dist/index.html
	scripts/install-tools build
	cargo build $(CARGO_FLAGS) $(CARGO_TARGETS)

weights: build
	$(BINARY) models pull

# Building the tests together with the binary compiles each dependency once.
test test-one: CARGO_TARGETS := --bins --tests
test test-one: CARGO_FLAGS += --config profile.release.package.framewire.overflow-checks=true
# Tests on other people's media run only where TEST_MEDIA_DIR names it.
test: weights target/test-venv/installed
	scripts/install-tools test
	cargo test $(CARGO_FLAGS) -- $(if $(TEST_MEDIA_DIR),--include-ignored)
	target/release/loadtest check
	cd web-demo && npm test && npm run e2e

test-one: build
	cargo test $(CARGO_FLAGS) -- $(NAME)

# Ultralytics needs PyTorch, which is too large to install for every run of `make test`.
test-consumers: build target/consumers-venv/installed
	target/consumers-venv/bin/python tests/exports/train_ultralytics.py $(BINARY)

# The exporters need PyTorch too. What they make is kept in EXPORTS, for the next run.
EXPORTS ?= target/onnx-exports
test-exporters: build target/exporters-venv/installed
	target/exporters-venv/bin/python tests/detectors/export.py $(EXPORTS)
	target/exporters-venv/bin/python tests/detectors/compare.py $(BINARY) $(EXPORTS)

lint: web-demo/node_modules/.package-lock.json target/test-venv/installed
	cargo fmt --all --check
	rustfmt --edition 2024 --check tests/fuzz/requests.rs tests/aarch64/lib.rs
	cargo clippy $(CARGO_FLAGS) --all-targets -- --deny warnings
	$(RUFF) check $(RUFF_FLAGS) --select E4,E7,E9,F,B .
	$(RUFF) check $(RUFF_FLAGS) --extend-select ANN tests/exports tests/detectors
	$(RUFF) format $(RUFF_FLAGS) --check tests/exports tests/detectors
	cd web-demo && npm run lint && npm run typecheck

schemas: build
	scripts/write-schemas $(BINARY)
	cd web-demo && npm run generate

bench: weights target/peers/venv/installed loadtest/peers/node_modules/.package-lock.json
	target/release/loadtest --python target/peers/venv/bin/python $(ARGS)

%/node_modules/.package-lock.json: %/package-lock.json
	scripts/install-tools build
	cd $* && npm ci

web-demo/dist/index.html: web-demo/node_modules/.package-lock.json $(WEB_SOURCES)
	cd web-demo && npm run build

target/test-venv/installed: tests/requirements.txt
target/consumers-venv/installed: tests/exports/requirements.txt
target/exporters-venv/installed: tests/detectors/requirements.txt
target/peers/venv/installed: loadtest/peers/requirements.txt
target/test-venv/installed target/consumers-venv/installed target/exporters-venv/installed target/peers/venv/installed:
	scripts/install-tools test
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	touch $@
