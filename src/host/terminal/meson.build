sources = files(
  'console.c',
  'keyboard.c',
  'keys.c',
  'pasted.c',
  'ssh-client-linux.c',
  'ssh-master-linux.c',
  'terminal.c',
)
