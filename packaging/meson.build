pkgconfig = import('pkgconfig')

# Libraries are named by flag, so that the private dependencies stay out of users' builds.
pkgconfig.generate(
  name: 'weir',
  description: 'Kafka Streams\' Processor API for C++20',
  libraries: ['-L${libdir}', '-lweir', '-pthread'],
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
    libraries: ['-L${libdir}', '-lweir-' + name],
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
    'HEADERS_FROM_LIBRARIES': to_prefix + get_option('includedir'),
    'PARTS': '\n'.join(cmake_parts),
  },
  install_dir: cmake_folder,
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
