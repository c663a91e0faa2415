core_sources += files('agent.c', 'comfort.c', 'login.c', 'parcel.c', 'profile.c')
