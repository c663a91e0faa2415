project(
  'cordon', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true',
    # scripts/install supplies the prefix.
    'prefix=/', 'bindir=bin', 'libexecdir=libexec', 'datadir=share',
  ],
)
cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCORDON_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-Wformat-security', '-Wvla', '-Wno-missing-field-initializers',
  '-fstack-protector-strong', '-fstack-clash-protection', '-fcf-protection',
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')

includes = include_directories('src')
libexec = get_option('libexecdir') / 'cordon'
core_deps = [dependency('glib-2.0', version: '>= 2.74'), dependency('jansson'),
             dependency('threads'), dependency('yaml-0.1'), dependency('libseccomp')]
openssl_dep = dependency('openssl', version: '>= 3.0')
archive_dep = dependency('libarchive')

# Debian 12 has llhttp only as C sources, which are lax unless built in strict mode.
llhttp_dep = dependency('libllhttp', required: false)
if not llhttp_dep.found()
  llhttp = get_option('llhttp_prefix')
  llhttp_dep = declare_dependency(
    compile_args: ['-isystem', llhttp / 'include/llhttp', '-DLLHTTP_STRICT_MODE=1'],
    link_with: static_library(
      'llhttp', llhttp / 'llhttp/llhttp.c', llhttp / 'llhttp/api.c', llhttp / 'llhttp/http.c',
      c_args: ['-isystem', llhttp / 'include/llhttp', '-DLLHTTP_STRICT_MODE=1', '-w'],
    ),
  )
endif

# Each folder adds its files to these lists. A program takes from an archive only what it calls.
core_sources = []     # libcore: everything that needs no more than core_deps
gateway_sources = []  # libgateway: what needs OpenSSL or llhttp
unpack_sources = []   # libunpack: what needs libarchive
cli_sources = []
helpers = []          # { 'name', 'sources', 'deps' ('core', 'gateway' or 'unpack') }
bare_helpers = []     # the same for libc alone, never sanitized: 'kind' is 'static' or 'preload'

subdir('src/base')
subdir('src/wire')
subdir('src/store')
subdir('src/policy')
subdir('src/gateway')
subdir('src/gateway/bridge')
subdir('src/vm')
subdir('src/image')
subdir('src/project')
subdir('src/review')
subdir('src/workspace')
subdir('src/agent')
subdir('src/report')
subdir('src/mcp')
subdir('src/drill')
subdir('src/cli')
subdir('guest')

libs = {}
foreach name, part : {
  'core': [core_sources, core_deps],
  'gateway': [gateway_sources, [openssl_dep, llhttp_dep, dependency('zlib')]],
  'unpack': [unpack_sources, [archive_dep]],
}
  needs = part[1] + (name == 'core' ? [] : [libs['core']])
  archive = []
  if part[0].length() > 0
    archive = static_library(name, part[0], include_directories: includes, dependencies: needs)
  endif
  libs += { name: declare_dependency(link_with: archive, include_directories: includes,
                                     dependencies: needs) }
endforeach

cordon = executable('cordon', cli_sources, dependencies: libs['core'], install: true)
foreach helper : helpers
  executable(helper['name'], helper['sources'], dependencies: libs[helper['deps']],
             install: true, install_dir: libexec)
endforeach
foreach helper : bare_helpers
  common = { 'sources': helper['sources'], 'include_directories': includes,
             'override_options': ['b_sanitize=none'], 'c_args': ['-fno-sanitize=all'],
             'install': true, 'install_dir': libexec }
  if helper['kind'] == 'static'
    executable(helper['name'], link_args: ['-static-pie', '-fno-sanitize=all'], kwargs: common)
  else
    shared_module(helper['name'], name_prefix: '', link_args: ['-fno-sanitize=all'], kwargs: common)
  endif
endforeach

run_command('ln', '-sfn', meson.project_source_root() / 'data',
            meson.project_build_root() / 'data', check: true)
install_subdir('data', install_dir: get_option('datadir') / 'cordon', strip_directory: true)

subdir('tests/unit')
subdir('tests/fuzz')
