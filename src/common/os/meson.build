sources = files(
  'file-linux.c',
  'process-linux.c',
  'socket-linux.c',
)
