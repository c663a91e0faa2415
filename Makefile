# A thin layer over Meson and scripts/. docs/development.md describes every target.
PREFIX ?= /usr/local
MESON_OPTIONS ?=

.PHONY: all install clean demo deb test test-slow test-sanitized bench soak fuzz lint format

all: build/build.ninja
	@ninja -C build

build/build.ninja:
	@scripts/need-packages scripts/build.packages
	meson setup build $(MESON_OPTIONS)

install: all
	DESTDIR="$(DESTDIR)$(abspath $(PREFIX))" meson configure build --prefix / >/dev/null
	DESTDIR="$(DESTDIR)$(abspath $(PREFIX))" meson install -C build --quiet

clean:
	rm -rf build build-*

demo deb: all
	@scripts/$@

test test-slow test-sanitized bench soak: all
	@scripts/check $@ $(ARGS)

fuzz:
	@scripts/fuzz $(ARGS)

lint: build/build.ninja
	@scripts/lint $(FILES)

format:
	@scripts/format $(FILES)
