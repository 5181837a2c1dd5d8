"""Where tasks come from: repositories, their history, skills and seeds, as typed records."""
