core_sources += files(
  'control.c',
  'lasting.c',
  'pump.c',
  'session-exec.c',
  'session-files.c',
  'session.c',
  'signals.c',
  'store.c',
  'terminal-filter.c',
  'terminal.c',
)
