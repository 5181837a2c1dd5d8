"""A run whose candidates are worked on by a cluster. `site` is the driver, `station` a worker."""
