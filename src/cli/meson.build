cli_sources += files(
  'command.c',
  'help.c',
  'main.c',
  'manual.c',
)
