sources = files(
  'arguments.c',
  'boot.c',
  'channel.c',
  'host-linux.c',
  'jail-linux.c',
  'machine.c',
  'monitor.c',
  'qemu.c',
  'state.c',
  'template.c',
  'vm.c',
)
