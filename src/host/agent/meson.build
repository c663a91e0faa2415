sources = files(
  'agent.c',
  'comfort.c',
  'login.c',
  'profile.c',
  'user-file.c',
)
