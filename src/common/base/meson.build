sources = files(
  'confine-linux.c',
  'credential.c',
  'error.c',
  'file.c',
  'glob.c',
  'globs.c',
  'hash.c',
  'json.c',
  'message.c',
  'paths.c',
  'process.c',
  'text.c',
)
