sources = files(
  'console.c',
  'keyboard.c',
  'keys.c',
  'pasted.c',
  'ssh-client.c',
  'ssh-master.c',
  'terminal.c',
)
