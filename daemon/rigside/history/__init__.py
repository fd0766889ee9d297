"""What was published, and who trained: kept in SQLite, and read back."""
