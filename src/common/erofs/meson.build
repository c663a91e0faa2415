sources = files(
  'attributes.c',
  'erofs.c',
  'tables.c',
)
