core_sources += files(
  'confine-linux.c',
  'erofs-tables.c',
  'erofs.c',
  'error.c',
  'file.c',
  'git.c',
  'hash.c',
  'json.c',
  'message.c',
  'paths.c',
  'process.c',
  'text.c',
)
