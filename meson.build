project(
  'weir',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=custom', 'optimization=2', 'debug=false'],
)

cxx = meson.get_compiler('cpp')
# Options are structs that callers fill in part.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

threads = dependency('threads')
protobuf = dependency('protobuf', include_type: 'system')

subdir('proto')
subdir('processors')
subdir('lib')
if get_option('apps')
  subdir('apps')
endif
if get_option('tests') and get_option('apps') and not meson.is_subproject()
  subdir('tests')
endif
