sources = files(
  'adopt.c',
  'bootstrap-linux.c',
  'catalog.c',
  'image.c',
  'open.c',
  'stage.c',
  'transfer.c',
)
