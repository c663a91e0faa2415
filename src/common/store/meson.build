sources = files(
  'record-text.c',
  'record.c',
  'workspace.c',
)
