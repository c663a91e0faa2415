sources = files(
  'adopt.c',
  'bootstrap-linux.c',
  'catalog.c',
  'image.c',
  'stage.c',
  'transfer.c',
)
