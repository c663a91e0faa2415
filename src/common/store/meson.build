sources = files(
  'record-entry.c',
  'record-read.c',
  'record-text.c',
  'record.c',
  'workspace-create.c',
  'workspace-list.c',
  'workspace.c',
)
