cli_sources += files(
  'command.c',
  'help.c',
  'image.c',
  'drill.c',
  'main.c',
  'plan.c',
  'manual.c',
  'trust.c',
)
