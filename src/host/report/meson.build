sources = files(
  'changes.c',
  'page.c',
  'report.c',
  'traffic.c',
)
