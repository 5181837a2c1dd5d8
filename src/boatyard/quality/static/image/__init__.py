"""Works out what a task's images are built from and what they hold, without building them."""
