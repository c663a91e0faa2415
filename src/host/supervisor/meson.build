sources = files(
  'dial.c',
  'network-guest.c',
  'network-identity.c',
  'network-summary.c',
  'network.c',
  'ports.c',
  'standby.c',
  'start.c',
  'stop.c',
)
