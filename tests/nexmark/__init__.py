"""The Nexmark benchmark: its events, its queries in SQL, their judge, and Flink."""
