http_dependencies = []
foreach name : ['boost', 'libcurl', 'prometheus-cpp-core']
  http_dependencies += dependency(name, include_type: 'system', required: get_option('http'), disabler: true)
endforeach

status_page = configure_file(
  input: 'status_page.hpp.in',
  output: 'status_page.hpp',
  configuration: {'PAGE': import('fs').read('status_page.html')},
)

optional_parts += {'http': {
  'description': 'Queries, metrics and a status page over HTTP',
  'sources': files('endpoint.cpp', 'hot_keys_json.cpp', 'metrics_text.cpp', 'peers.cpp', 'query_json.cpp', 'server.cpp', 'status_json.cpp'),
  'includes': include_directories('.'),
  'dependencies': http_dependencies,
}}
