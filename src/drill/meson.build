core_sources += files('drill.c', 'levels.c', 'stage.c')
