sources = files(
  'apply.c',
  'approval.c',
  'import.c',
  'journal.c',
  'move-refs.c',
  'place.c',
  'play.c',
  'undo.c',
)
