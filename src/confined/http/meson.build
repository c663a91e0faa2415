sources = files(
  'fields.c',
  'http.c',
  'roots.c',
)
