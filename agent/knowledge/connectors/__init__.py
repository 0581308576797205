"""Getting a source's files: from a folder, a git repository or a site."""
