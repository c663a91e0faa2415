core_sources += files(
  'address.c', 'deny.c', 'file.c', 'json.c', 'load.c', 'locate.c', 'mirrors.c', 'nearby.c', 'plan.c',
  'policy.c', 'presets.c', 'projects.c', 'rule.c', 'secret.c', 'settings.c', 'steps.c', 'trust.c',
  'units.c', 'yaml.c',
)
