sources = files(
  'config.c',
  'files.c',
  'links.c',
  'project.c',
  'settings.c',
  'view.c',
)
