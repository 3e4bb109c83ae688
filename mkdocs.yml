# scripts/manual builds the site with this. It lays out docs_dir as the checkout is laid out, so that
# a relative link means the same in both.
site_name: Weir
site_description: Kafka Streams' Processor API for C++20
docs_dir: build/manual-source
site_dir: build/manual
strict: true
# The pages can then be read from a disk, with no server.
use_directory_urls: false
theme:
  name: mkdocs
  highlightjs: false

nav:
  - Weir: README.md
  - Learn:
      - docs/concepts.md
      - docs/tutorial.md
      - docs/event-time.md
      - docs/testing.md
      - docs/recipes.md
      - docs/coming-from-kafka-streams.md
  - Write:
      - docs/processors.md
      - docs/stores.md
      - docs/stock-processors.md
      - docs/calls.md
      - docs/serdes.md
      - docs/sql.md
      - API reference: reference/index.html
  - Run:
      - docs/apps.md
      - docs/settings.md
      - docs/guarantees.md
      - docs/limits.md
      - docs/operations.md
      - docs/runbook.md
      - docs/changing.md
      - docs/backups.md
      - CHANGELOG.md
  - Inside:
      - docs/performance.md
      - examples/nexmark/README.md
      - docs/architecture.md
      - docs/protocol.md
      - docs/formats.md
      - docs/contributing.md
