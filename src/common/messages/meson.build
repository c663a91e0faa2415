sources = files(
  'channel.c',
  'filter.c',
  'from-gateway.c',
  'gateway.c',
  'intake.c',
  'probe.c',
  'streams.c',
  'set.c',
  'unpack.c',
)
