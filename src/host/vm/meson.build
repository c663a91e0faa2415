sources = files(
  'arguments.c',
  'boot.c',
  'host-linux.c',
  'jail-linux.c',
  'machine.c',
  'qemu.c',
  'state.c',
  'template.c',
  'vm.c',
)
