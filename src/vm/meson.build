core_sources += files(
  'arguments.c',
  'boot.c',
  'host-linux.c',
  'jail-linux.c',
  'machine.c',
  'qemu.c',
  'qmp.c',
  'state.c',
  'template.c',
  'vm.c',
)

helpers += { 'name': 'cordon-jail', 'sources': files('jail/main-linux.c'), 'deps': 'core' }
bare_helpers += { 'name': 'cordon-preload', 'sources': files('jail/preload.c'), 'kind': 'preload' }
