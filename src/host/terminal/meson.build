sources = files(
  'interact.c',
  'ssh-client-linux.c',
  'ssh-master-linux.c',
  'terminal.c',
)
