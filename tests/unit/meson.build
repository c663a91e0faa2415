# test-NAME.c
units = [
  'bytes',
  'batch',
  'changes',
  'debian',
  'devcontainer',
  'erofs',
  'glob',
  'jsonc',
  'project',
  'scanner',
  'meter',
  'policy',
  'mirrors',
  'mux',
  'channel',
  'gateway',
  'http2',
  'serve',
  'states',
  'login',
  'own-setup',
  'streams',
  'confine',
  'seatbelt',
  'os',
  'cutoff',
  'keys',
  'terminal',
  'text',
]
foreach unit : units
  executable('test-' + unit, 'test-@0@.c'.format(unit), dependencies: everything)
endforeach

# For test_portable.py. The linker takes nothing from a room's library that it has already.
executable('portable-test-os', 'test-os.c', link_whole: spare_libraries, dependencies: everything)
foreach program : programs
  executable('portable-' + program['name'], program['main'], link_whole: spare_libraries,
             link_with: program['link_with'], dependencies: program['dependencies'],
             implicit_include_directories: false, link_args: '-Wl,--strip-debug')
endforeach

foreach tool : ['host-git', 'judge-commit']
  executable(tool, '../@0@.c'.format(tool), dependencies: everything)
endforeach

# Test programs are not in the build's top folder, so they look around as an installed one would.
share = meson.project_build_root() / 'tests/share'
run_command('mkdir', '-p', share, check: true)
run_command('ln', '-sfn', meson.project_source_root() / 'data', share / 'cordon', check: true)
helpers = meson.project_build_root() / 'tests/libexec/cordon'
run_command('mkdir', '-p', helpers, check: true)
run_command('ln', '-sf', '../../../cordon-intake', helpers, check: true)
