sources = files(
  'apply.c',
  'approval.c',
  'journal-place.c',
  'journal-refs.c',
  'journal-undo.c',
  'journal.c',
)
