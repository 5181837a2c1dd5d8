"""Where tasks come from: folders, git repositories and source releases, as typed records."""
