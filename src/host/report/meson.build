sources = files(
  'changes.c',
  'page.c',
  'report.c',
  'runs.c',
  'traffic.c',
)
