sources = files(
  'config.c',
  'git.c',
  'host-git.c',
  'project.c',
  'repository.c',
  'view.c',
)
