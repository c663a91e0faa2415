sources = files(
  'adopt.c',
  'bootstrap-linux.c',
  'image.c',
  'library.c',
  'open.c',
  'stage.c',
  'transfer.c',
)
