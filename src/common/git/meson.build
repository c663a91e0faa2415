sources = files(
  'git.c',
  'ignore.c',
  'index.c',
  'project.c',
  'repository.c',
  'trigger.c',
)
