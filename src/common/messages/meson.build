sources = files(
  'gateway.c',
  'intake.c',
)
