sources = files(
  'signals.c',
)
