sources = files(
  'frames.c',
  'qmp.c',
  'terminal-filter.c',
)
