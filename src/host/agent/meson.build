sources = files(
  'agent.c',
  'comfort.c',
  'install.c',
  'login.c',
  'profile.c',
  'user-file.c',
)
