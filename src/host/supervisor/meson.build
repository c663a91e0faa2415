sources = files(
  'dial.c',
  'network-guest.c',
  'network.c',
  'ports.c',
  'standby.c',
  'start.c',
  'stop.c',
)
