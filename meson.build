project(
  'weir',
  'cpp',
  version: '2.0.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=3',
    'buildtype=custom',
    'optimization=2',
    'debug=false',
    'pkgconfig.relocatable=true',
    # Most of a file's time goes into the headers that its neighbours include too.
    'unity=on',
    'unity_size=12',
  ],
)

# Programs keep compiling, but each minor release may need them compiled again.
soversion = '.'.join([meson.project_version().split('.')[0], meson.project_version().split('.')[1]])

cxx = meson.get_compiler('cpp')
# Options are structs that callers fill in part.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

# clang 19 warns about the inside of libstdc++ 12's std::stable_sort.
if cxx.get_id() == 'clang'
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

threads = dependency('threads')
protobuf = dependency('protobuf', include_type: 'system')

subdir('proto')
subdir('processors')
subdir('lib')
if meson.is_subproject()
  subdir_done()
endif

subdir('packaging')
if get_option('apps')
  subdir('apps')
endif
if get_option('tests') and get_option('apps')
  subdir('examples')
  subdir('tests')
endif
