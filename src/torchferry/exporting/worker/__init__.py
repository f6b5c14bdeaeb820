"""What runs in the frameworks' own processes, which may have another Python."""
