sources = files(
  'confine-linux.c',
  'file-linux.c',
  'host-linux.c',
  'process-linux.c',
  'socket-linux.c',
)
