sources = files(
  'filter.c',
  'gateway.c',
  'intake.c',
  'set.c',
  'probe.c',
)
