cli_sources += files(
  'command.c',
  'help.c',
  'image.c',
  'main.c',
  'manual.c',
)
