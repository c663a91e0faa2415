sources = files(
  'exit.c',
  'frames.c',
  'machine.c',
  'qmp.c',
  'terminal-filter.c',
  'terminal-modes.c',
  'terminal.c',
)
