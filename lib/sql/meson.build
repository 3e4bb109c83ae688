sql_dependencies = []
foreach name : ['libpq', 'sqlite3']
  sql_dependencies += dependency(name, include_type: 'system', required: get_option('sql'), disabler: true)
endforeach

optional_parts += {'sql': {
  'description': 'Exactly-once sinks for SQLite and PostgreSQL',
  'sources': files('database.cpp', 'postgres.cpp', 'refusals.cpp', 'setup.cpp', 'sqlite.cpp', 'statements.cpp', 'writer.cpp'),
  'dependencies': sql_dependencies,
}}
