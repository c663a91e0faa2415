core_sources += files(
  'address.c', 'file.c', 'json.c', 'load.c', 'mirrors.c', 'plan.c', 'policy.c', 'presets.c',
  'rule.c', 'secret.c', 'settings.c', 'steps.c', 'trust.c', 'units.c', 'yaml.c',
)
