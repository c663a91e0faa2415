sources = files(
  'adopt.c',
  'bootstrap-linux.c',
  'feature.c',
  'image.c',
  'library.c',
  'open.c',
  'stage.c',
  'transfer.c',
)
