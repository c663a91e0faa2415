sources = files(
  'erofs.c',
  'tables.c',
)
