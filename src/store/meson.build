core_sources += files('workspace.c')
