sources = files(
  'client.c',
  'survey.c',
)
