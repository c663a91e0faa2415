sources = files(
  'pump.c',
  'signals.c',
  'ssh-client-linux.c',
  'ssh-master-linux.c',
  'terminal.c',
)
