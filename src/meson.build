# The rooms, lowest first. Each is a library that is compiled with only its own folder and those
# of the rooms that it uses in sight, and a program is linked from its room and those alone. So
# nothing in host/ can reach a parser in confined/, nor the reverse. See docs/architecture.md.
rooms = {
  'common/os': {'needs': [dependency('libseccomp', required: on_linux)]},
  'common/base': {'uses': ['os']},
  'common/wire': {},
  'common/decode': {'uses': ['wire']},
  'common/erofs': {'uses': ['base']},
  'common/git': {'uses': ['base']},
  'common/policy': {'uses': ['base'], 'needs': [dependency('yaml-0.1'), toml_dep]},
  'common/changes': {'uses': ['git', 'erofs']},
  'common/store': {'uses': ['base']},
  'common/messages': {'uses': ['policy', 'wire', 'changes']},

  'confined/jail': {'uses': ['messages'], 'program': true},
  'confined/channel': {'uses': ['messages', 'decode'], 'program': true},
  'confined/http': {
    'uses': ['base'], 'needs': [dependency('openssl', version: '>= 3.0'), llhttp_dep],
  },
  'confined/gateway': {
    'uses': ['messages', 'http'], 'program': true,
    'needs': [dependency('zlib'), dependency('libnghttp2', version: '>= 1.50')],
  },
  'confined/probe': {'uses': ['messages', 'http'], 'program': true},
  'confined/unpack': {
    'uses': ['erofs', 'messages'], 'program': true, 'needs': [dependency('libarchive')],
  },
  'confined/intake': {
    'uses': ['decode', 'changes', 'messages'], 'program': true, 'needs': [dependency('zlib')],
  },

  'host/print': {'uses': ['base']},
  'host/signals': {'uses': ['base']},
  'host/pump': {'uses': ['messages']},
  'host/vm': {'uses': ['messages']},
  'host/image': {'uses': ['messages']},
  'host/discover': {'uses': ['git']},
  'host/project': {'uses': ['changes', 'policy', 'discover']},
  'host/control': {'uses': ['store']},
  'host/supervisor': {'uses': ['control', 'vm', 'print', 'signals'], 'program': true},
  'host/review': {'uses': ['discover', 'changes', 'store', 'messages']},
  'host/apply': {'uses': ['review']},
  'host/client': {'uses': ['apply', 'control', 'project', 'image', 'vm', 'pump']},
  'host/terminal': {'uses': ['client', 'signals']},
  'host/agent': {'uses': ['client']},
  'host/batch': {'uses': ['agent']},
  'host/mcp': {'uses': ['client']},
  'host/serve': {
    'uses': ['client', 'print', 'signals'], 'program': true,
    'needs': [dependency('libmicrohttpd', version: '>= 0.9.71'), dependency('zlib')],
  },
  'host/report': {'uses': ['review']},
  'host/drill': {'uses': ['git']},
  'host/cli': {
    'uses': ['batch', 'mcp', 'report', 'drill', 'apply', 'terminal', 'print'], 'program': true,
  },
}

paths = {}
foreach path, room : rooms
  paths += {path.split('/')[1]: path}
endforeach

reach = {}      # a room's name -> it, and all that it uses, directly or not
sight = {}      # -> an include folder with a link to each of those
libraries = {}
spare = {}      # a portable file that is not linked -> its room
foreach path, room : rooms
  name = path.split('/')[1]
  reached = [name]
  foreach used : room.get('uses', [])
    assert(used in reach, f'@path@ may not use @used@, which is not below it')
    assert(paths[used].split('/')[0] in ['common', path.split('/')[0]],
           f'@path@ may not use @used@, which has other rights')
    assert(used != 'decode' or path.startswith('confined/'),
           f'@path@ may not decode what a guest sent, for it is not confined')
    foreach other : reach[used]
      reached += other in reached ? [] : [other]
    endforeach
  endforeach
  reach += {name: reached}

  folder = meson.current_build_dir() / 'sight' / name
  targets = []
  needs = core_deps
  foreach other : reached
    targets += meson.current_source_dir() / paths[other]
    needs += rooms[paths[other]].get('needs', [])
  endforeach
  run_command('sh', '-c', 'rm -rf "$0" && mkdir -p "$0" && ln -s "$@" "$0"', folder, targets,
              check: true)
  sight += {name: declare_dependency(compile_args: '-Isrc/sight' / name, dependencies: needs)}

  subdir(path)
  names = []
  foreach source : sources
    names += fs.name(source)
  endforeach
  # os/os.h says what the endings mean. The portable files are compiled in any case, so that the
  # compiler and the linter see them; they are only linked where they are wanted.
  chosen = []
  foreach source : sources
    file = fs.name(source)
    if file.endswith('-posix.c') and not portable
      spare += {path / file: name}
    elif file.endswith('-linux.c')
      replaced = portable and file.replace('-linux.c', '-posix.c') in names
      chosen += on_linux and not replaced ? source : []
    else
      chosen += on_linux and file.endswith('-macos.c') ? [] : source
    endif
  endforeach
  libraries += {name: chosen.length() == 0 ? [] : static_library(
    name, chosen, dependencies: sight[name], implicit_include_directories: false)}
endforeach

spare_libraries = []
foreach path, name : spare
  spare_libraries += static_library('spare-' + fs.stem(path), path, dependencies: sight[name],
                                    implicit_include_directories: false)
endforeach

# For tests, which may look anywhere.
everything = []
foreach path, room : rooms
  everything += declare_dependency(
    link_with: libraries[path.split('/')[1]], dependencies: core_deps + room.get('needs', []),
    include_directories: include_directories(path.split('/')[0]),
  )
endforeach

programs = []
foreach path, room : rooms
  name = path.split('/')[1]
  if 'program' in room
    linked = []
    foreach other : reach[name]
      linked += libraries[other]
    endforeach
    programs += {
      'name': name == 'cli' ? 'cordon' : 'cordon-' + name, 'main': files(path / 'main.c'),
      'link_with': linked, 'dependencies': sight[name],
    }
  endif
endforeach
