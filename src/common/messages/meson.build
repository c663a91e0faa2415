sources = files(
  'gateway.c',
  'intake.c',
  'set.c',
)
