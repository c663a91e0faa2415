sources = files(
  'cell-linux.c',
  'cell-macos.c',
)
