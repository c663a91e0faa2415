sources = files(
  'attempt.c',
  'batch.c',
  'courier.c',
  'export.c',
  'local.c',
  'log.c',
  'order.c',
  'results.c',
  'slurm-tools.c',
  'slurm.c',
  'task-file.c',
  'task.c',
)
