# test-NAME.c, and the library it needs
units = [
  ['changes', 'core'],
  ['erofs', 'core'],
  ['glob', 'core'],
  ['project', 'core'],
  ['scanner', 'core'],
  ['meter', 'core'],
  ['policy', 'core'],
  ['mux', 'core'],
  ['gateway', 'gateway'],
  ['login', 'gateway'],
  ['confine', 'core'],
  ['cutoff', 'core'],
  ['terminal', 'core'],
  ['text', 'core'],
]
foreach unit : units
  executable('test-' + unit[0], 'test-@0@.c'.format(unit[0]), dependencies: libs[unit[1]])
endforeach

foreach tool : ['host-git', 'judge-commit']
  executable(tool, '../@0@.c'.format(tool), dependencies: libs['core'])
endforeach

# Test programs are not in the build's top folder, so they look for data/ as an installed one would.
share = meson.project_build_root() / 'tests/share'
run_command('mkdir', '-p', share, check: true)
run_command('ln', '-sfn', meson.project_source_root() / 'data', share / 'cordon', check: true)
