sources = files(
  'dial.c',
  'finish.c',
  'network-guest.c',
  'network-summary.c',
  'network.c',
  'ports.c',
  'serve.c',
  'standby.c',
  'start.c',
  'states.c',
  'stop.c',
  'supervisor.c',
)
