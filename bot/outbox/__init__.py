"""Posts that are to be shown, and their delivery."""
