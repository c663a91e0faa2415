sources = files(
  'server.c',
  'tools.c',
)
