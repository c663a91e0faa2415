project(
  'cordon', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c17', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true',
    # scripts/install supplies the prefix.
    'prefix=/', 'bindir=bin', 'libexecdir=libexec', 'datadir=share',
  ],
)
cc = meson.get_compiler('c')
fs = import('fs')
on_linux = host_machine.system() == 'linux'
assert(on_linux or host_machine.system() == 'darwin', 'cordon runs on Linux and macOS')
portable = get_option('portable') or not on_linux

# Each processor has its own guard against a hijacked return or jump. A char is signed on all.
processor_args = {
  'x86_64': ['-fcf-protection'],
  'aarch64': ['-mbranch-protection=standard', '-fsigned-char'],
}
assert(host_machine.cpu_family() in processor_args, 'cordon runs on amd64 and arm64')
if on_linux
  add_project_arguments(processor_args[host_machine.cpu_family()], language: ['c', 'cpp'])
endif

add_project_arguments(
  on_linux ? ['-D_GNU_SOURCE', '-fstack-clash-protection'] : '-D_DARWIN_C_SOURCE',
  '-DCORDON_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-Werror=implicit-function-declaration', '-Wformat-security', '-Wvla',
  '-Wno-missing-field-initializers',
  '-fstack-protector-strong',
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif
if on_linux
  add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: ['c', 'cpp'])
endif

libexec = get_option('libexecdir') / 'cordon'
core_deps = [dependency('glib-2.0', version: '>= 2.74'), dependency('jansson'),
             dependency('threads')]

# The only C++: a few lines that let C call toml++.
toml_dep = declare_dependency(link_with: static_library(
  'toml-reader', 'src/common/policy/toml-reader.cc',
  dependencies: [core_deps, dependency('tomlplusplus')],
))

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

# For what runs in a guest or inside QEMU: libc alone, and never sanitized.
bare = {
  'override_options': ['b_sanitize=none'], 'c_args': ['-fno-sanitize=all'],
  'install': true, 'install_dir': libexec,
}

subdir('src')
subdir('guest')

# Declared here so that they lie side by side in the build folder, where cordon looks for them.
foreach program : programs
  executable(program['name'], program['main'], link_with: program['link_with'],
             dependencies: program['dependencies'], implicit_include_directories: false,
             install: true,
             install_dir: program['name'] == 'cordon' ? get_option('bindir') : libexec)
endforeach
if init_by_host_compiler
  executable('cordon-init', guest_sources, include_directories: 'src/common',
             link_args: ['-static-pie', '-fno-sanitize=all'], kwargs: bare)
endif
foreach name, init : cross_inits
  # musl takes the size of a thread's stack from there, and would give it 128 KiB.
  custom_target(name, input: init['objects'], output: name, install: true, install_dir: libexec,
                command: [init['compiler'], '-static-pie', '-pthread', '-Wl,-z,relro,-z,now',
                          '-Wl,-z,stack-size=8388608', '@INPUT@', '-o', '@OUTPUT@'])
endforeach
if on_linux
  shared_module('cordon-preload', 'src/confined/jail/preload.c', name_prefix: '',
                include_directories: 'src/common', link_args: ['-fno-sanitize=all'], kwargs: bare)
endif

run_command('ln', '-sfn', meson.project_source_root() / 'data',
            meson.project_build_root() / 'data', check: true)
install_subdir('data', install_dir: get_option('datadir') / 'cordon', strip_directory: true)

if on_linux
  subdir('tests/unit')
  subdir('tests/fuzz')
else
  # The tests need Linux, but for this one, which tells whether the system does as os/os.h says.
  executable('test-os', 'tests/unit/test-os.c', link_with: [libraries['base'], libraries['os']],
             dependencies: sight['base'])
endif
