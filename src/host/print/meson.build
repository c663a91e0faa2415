sources = files(
  'print.c',
)
