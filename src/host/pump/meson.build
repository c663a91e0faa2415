sources = files(
  'filter.c',
  'pump.c',
  'reset.c',
)
