"""Each package manager has a module here, and `choice` picks the one that a project uses."""
