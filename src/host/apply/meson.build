sources = files(
  'apply.c',
  'approval.c',
  'branch-name.c',
  'head.c',
  'import.c',
  'journal.c',
  'merging.c',
  'move-refs.c',
  'place.c',
  'play.c',
  'undo.c',
)
