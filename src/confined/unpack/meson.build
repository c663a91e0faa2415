sources = files(
  'bundle.c',
  'export.c',
  'flatten.c',
  'oci.c',
  'slice.c',
  'split.c',
)
