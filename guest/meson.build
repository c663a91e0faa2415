guest_sources = []
foreach source : wire_sources
  guest_sources += fs.name(source).endswith('-posix.c') ? [] : source
endforeach
guest_sources += files(
  '../src/common/decode/framer.c',
  '../src/common/decode/mux.c',
  '../src/common/decode/packet.c',
  'account.c',
  'channel.c',
  'clock.c',
  'collect.c',
  'disks.c',
  'exec.c',
  'get.c',
  'git.c',
  'installs.c',
  'java.c',
  'kept.c',
  'libc.c',
  'links.c',
  'locale.c',
  'main.c',
  'modules.c',
  'network.c',
  'put.c',
  'python.c',
  'resolver.c',
  'sandbox-command.c',
  'sandbox-entry.c',
  'sandbox-files.c',
  'sandbox-holder.c',
  'sandbox-json.c',
  'sandbox-order.c',
  'sandbox-watch.c',
  'sandbox.c',
  'sha1.c',
  'spawn.c',
  'system.c',
  'tree.c',
  'trust.c',
  'util.c',
  'watch.c',
  'workers.c',
)

# cordon-init is for the host's architecture, and cordon-init-ARCH for the other. Meson knows one
# compiler for what it installs, so the rest is spelled out.
init_by_host_compiler = false
cross_inits = {}
foreach arch, cpu : {'amd64': 'x86_64', 'arm64': 'aarch64'}
  own = cpu == host_machine.cpu_family()
  name = own ? 'cordon-init' : 'cordon-init-' + arch
  chosen = get_option('guest_cc_' + arch).split()
  if own and chosen == [] and host_machine.system() == 'linux'
    init_by_host_compiler = true
    continue
  endif

  words = chosen == [] ? [cpu + '-linux-gnu-gcc'] : chosen
  if run_command('env', words, '-E', '-include', 'stdio.h', '-xc', '/dev/null',
                 check: own or chosen != []).returncode() != 0
    warning(f'No @arch@ guests: @cpu@-linux-gnu-gcc or its C library is missing')
    continue
  endif
  compile = generator(
    find_program('env'), output: f'@cpu@-' + '@BASENAME@.o', depfile: f'@cpu@-' + '@BASENAME@.d',
    arguments: words + processor_args[cpu] + [
      '-std=c17', '-O2', '-fPIE', '-Wall', '-Wextra', '-Wno-missing-field-initializers',
      '-Werror=implicit-function-declaration', '-D_GNU_SOURCE', '-U_FORTIFY_SOURCE',
      '-D_FORTIFY_SOURCE=2', '-fstack-protector-strong', '-I@SOURCE_DIR@/src/common',
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ] + (get_option('werror') ? ['-Werror'] : []),
  )
  cross_inits += {name: {'compiler': words, 'objects': compile.process(guest_sources)}}
endforeach
