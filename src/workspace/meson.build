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
  'dial.c', 'network.c', 'network-guest.c', 'network-identity.c', 'network-summary.c', 'record.c',
  'record-text.c', 'secrets.c',
)
