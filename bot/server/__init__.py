"""Running as a service: the roles of a process, its HTTP routes, its health and its log."""
