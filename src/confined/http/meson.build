sources = files(
  'http.c',
  'roots.c',
)
