sources = files(
  'revision.c',
  'server.c',
  'tools.c',
)
