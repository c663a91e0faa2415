sources = files(
  'control.c',
  'host-locale.c',
  'trusted-cas.c',
)
