project_files = []
foreach name : ['CMakeLists.txt', 'Containerfile', 'README.md', 'main.cpp', 'topology.hpp', 'topology_test.cpp']
  project_files += '{"@0@", R"file('.format(name) + import('fs').read('project' / name) + ')file"},'
endforeach

weir_tool = executable(
  'weir',
  configure_file(
    input: 'project_files.hpp.in',
    output: 'project_files.hpp',
    configuration: {'FILES': '\n'.join(project_files)},
  ),
  'history.cpp',
  'lmdb_snapshot.cpp',
  'main.cpp',
  'new_project.cpp',
  'reset.cpp',
  'session.cpp',
  'state.cpp',
  'status.cpp',
  dependencies: weir_internal_dep,
  install: true,
  install_rpath: to_libraries,
)
