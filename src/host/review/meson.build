sources = files(
  'incoming.c',
  'job.c',
  'kept.c',
  'lend.c',
  'merge.c',
  'stored.c',
)
