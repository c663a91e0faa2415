sources = files(
  'job.c',
  'kept.c',
  'merge.c',
)
