sources = files(
  'base.c',
  'catalog.c',
  'changes.c',
  'fingerprints.c',
  'manifest.c',
  'merge.c',
  'path.c',
  'patterns.c',
  'refs.c',
  'tip.c',
  'worktree.c',
  'writes.c',
)
