"""Events, posts and Markdown, in terms that no platform owns."""
