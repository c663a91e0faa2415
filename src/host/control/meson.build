sources = files(
  'control.c',
  'trusted-cas.c',
)
