core_sources += files(
  'adopt.c',
  'bootstrap-linux.c',
  'catalog.c',
  'image.c',
  'stage.c',
  'transfer.c',
)
unpack_sources += files(
  'unpack/bundle.c',
  'unpack/export.c',
  'unpack/flatten.c',
  'unpack/oci.c',
  'unpack/slice.c',
  'unpack/split.c',
)
helpers += { 'name': 'cordon-unpack', 'sources': files('unpack/main.c'), 'deps': 'unpack' }
