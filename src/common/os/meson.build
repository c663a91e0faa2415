sources = files(
  'confine-linux.c',
  'file-linux.c',
  'process-linux.c',
  'socket-linux.c',
)
