sources = files(
  'drill.c',
  'levels.c',
  'scene.c',
)
