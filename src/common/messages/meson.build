sources = files(
  'channel.c',
  'filter.c',
  'from-gateway.c',
  'gateway.c',
  'intake.c',
  'landing.c',
  'loan.c',
  'probe.c',
  'set.c',
  'streams.c',
  'unpack.c',
)
