sources = files(
  'config.c',
  'files.c',
  'links.c',
  'places.c',
  'project.c',
  'redact.c',
  'settings.c',
  'triggers.c',
  'view.c',
)
