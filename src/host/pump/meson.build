sources = files(
  'pump.c',
  'reset.c',
)
