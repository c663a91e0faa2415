sources = files(
  'git.c',
  'ignore.c',
  'project.c',
  'repository.c',
  'trigger.c',
)
