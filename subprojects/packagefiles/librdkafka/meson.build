# librdkafka as a private part of Weir. It neither provides `rdkafka` to other projects nor exports
# a symbol, so a program can have another librdkafka of its own.
project('librdkafka', 'c', license: 'BSD-2-Clause', meson_version: '>=1.0.0')

# Listed from the folder, so that this file serves later releases too. Those left out are for
# Windows, or stand in for liblz4 and for the C library's regular expressions.
sources = run_command(
  'find', 'src', '-name', '*.c', '!', '-name', '*win32*', '!', '-name', 'lz4*', '!', '-name', 'regexp.c',
  check: true,
).stdout().split()

cc = meson.get_compiler('c')
needs = [dependency('threads'), cc.find_library('dl'), cc.find_library('m')]
foreach name : ['libcurl', 'liblz4', 'libsasl2', 'libzstd', 'openssl', 'zlib']
  needs += dependency(name)
endforeach

# ThreadSanitizer can pass over a library's calls only if that library is a file of its own.
is_private = get_option('b_sanitize') != 'thread'
rdkafka = build_target(
  'rdkafka',
  sources,
  target_type: is_private ? 'static_library' : 'shared_library',
  gnu_symbol_visibility: is_private ? 'hidden' : 'default',
  pic: true,
  include_directories: 'src',
  # Its copy of xxHash would otherwise take the place of the one that Weir links.
  c_args: ['-w', '-DXXH_NAMESPACE=rd_'],
  dependencies: needs,
  override_options: ['b_ndebug=false', 'b_sanitize=none', 'c_std=gnu11', 'unity=off', 'werror=false'],
)

subdir('include/librdkafka')
rdkafka_dep = declare_dependency(
  link_with: rdkafka,
  include_directories: include_directories('include', is_system: true),
)

install_data('LICENSES.txt', rename: 'librdkafka-licenses.txt', install_dir: get_option('datadir') / 'doc/weir')
