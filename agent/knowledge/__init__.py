"""From a source's files to stored passages: connectors, readers, chunking and sync."""
