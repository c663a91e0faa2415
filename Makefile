# A thin layer over Meson and scripts/. docs/development.md describes every target.
PREFIX ?= /usr/local
MESON_OPTIONS ?=

.PHONY: all install clean demo deb cross-arm64 cross-macos test test-slow test-long test-sanitized test-casefold test-portable \
	test-debian13 test-arm64-host bench soak sweep fuzz lint format

all: build/build.ninja
	@ninja -C build

build/build.ninja:
	@scripts/need-packages scripts/build.packages scripts/run.packages
	meson setup build $(MESON_OPTIONS)

install: all
	@scripts/install "$(DESTDIR)$(abspath $(PREFIX))"

clean:
	rm -rf build build-*

demo deb: all
	@scripts/$@

cross-arm64: all
	@scripts/$@ $(MESON_OPTIONS)

cross-macos:
	@scripts/$@

test test-slow test-long test-sanitized test-casefold test-portable test-debian13 bench soak sweep: all
	@scripts/check $@ $(ARGS)

test-arm64-host: cross-arm64
	@scripts/check $@ $(ARGS)

fuzz:
	@scripts/fuzz $(ARGS)

lint: all
	@scripts/lint $(FILES)

format:
	@scripts/format $(FILES)
