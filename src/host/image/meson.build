sources = files(
  'adopt.c',
  'bootstrap.c',
  'debian.c',
  'download.c',
  'feature.c',
  'image.c',
  'library.c',
  'signature.c',
  'sources.c',
  'stage.c',
  'transfer.c',
)
