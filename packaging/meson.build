pkgconfig = import('pkgconfig')

# Libraries are named by flag, so that the private dependencies stay out of users' builds. The
# variables lead the files in meson-uninstalled/ to the checkout.
built = meson.project_build_root() / 'lib'
pkgconfig.generate(
  name: 'weir',
  description: 'Kafka Streams\' Processor API for C++20',
  libraries: ['${search_flags}', '-lweir', '-pthread'],
  extra_cflags: '${include_flags}',
  unescaped_variables: {'search_flags': '-L${libdir}', 'include_flags': '-I${includedir}'},
  unescaped_uninstalled_variables: {
    'search_flags': '-L"@0@" -Wl,-rpath,"@0@"'.format(built),
    'include_flags': '-I"@0@/lib/include" -I"@0@/processors/include"'.format(meson.project_source_root()),
  },
)

cmake_parts = []
foreach name, part : optional_parts
  if is_disabler(weir_parts[name])
    continue
  endif
  required = ['weir']
  targets = ['Weir::weir']
  foreach other : part.get('needs', [])
    required += 'weir-' + other
    targets += 'Weir::' + other
  endforeach
  pkgconfig.generate(
    name: 'weir-' + name,
    description: part['description'],
    libraries: '-lweir-' + name,
    requires: required,
  )
  cmake_parts += '_weir_import(@0@ weir-@0@ "@1@")'.format(name, ';'.join(targets))
endforeach

to_prefix = ''
foreach step : get_option('libdir').split('/')
  to_prefix += '../'
endforeach
cmake_folder = get_option('libdir') / 'cmake/Weir'
configure_file(
  input: 'WeirConfig.cmake.in',
  output: 'WeirConfig.cmake',
  configuration: {
    'LIBRARIES': '../..',
    'HEADERS_FROM_LIBRARIES': '"@0@"'.format(to_prefix + get_option('includedir')),
    'PARTS': '\n'.join(cmake_parts),
  },
  install_dir: cmake_folder,
)
# For the CMakeLists.txt at the root.
configure_file(
  input: 'WeirConfig.cmake.in',
  output: 'WeirUninstalled.cmake',
  configuration: {
    'LIBRARIES': '../lib',
    'HEADERS_FROM_LIBRARIES': '"@0@/lib/include" "@0@/processors/include"'.format(meson.project_source_root()),
    'PARTS': '\n'.join(cmake_parts),
  },
)
configure_file(
  input: 'WeirConfigVersion.cmake.in',
  output: 'WeirConfigVersion.cmake',
  configuration: {'VERSION': meson.project_version()},
  install_dir: cmake_folder,
)

foreach headers : ['../lib/include/weir', '../processors/include/weir']
  install_subdir(headers, install_dir: get_option('includedir'))
endforeach
