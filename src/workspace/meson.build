core_sources += files(
  'continue.c',
  'control.c',
  'copy.c',
  'cutoff.c',
  'lasting.c',
  'layer-receive.c',
  'layer.c',
  'parcel.c',
  'prepare.c',
  'pump.c',
  'session-exec.c',
  'session-changes.c',
  'session.c',
  'signals.c',
  'standby.c',
  'terminal-filter.c',
  'terminal.c',
  'sync.c',
  'transfer.c',
  'dial.c', 'network.c', 'network-guest.c', 'network-identity.c', 'network-summary.c', 'record.c',
  'record-text.c', 'secrets.c',
)

helpers += {
  'name': 'cordon-supervisor',
  'sources': files('supervisor.c', 'supervisor-standby.c', 'supervisor-ports.c', 'supervisor-start.c', 'supervisor-stop.c'),
  'deps': 'core',
}
