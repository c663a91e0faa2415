sources = files(
  'channel.c',
  'filter.c',
  'gateway.c',
  'intake.c',
  'set.c',
  'probe.c',
  'streams.c',
)
