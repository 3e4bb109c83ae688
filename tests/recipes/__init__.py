"""The programs of docs/recipes.md, run on files."""
