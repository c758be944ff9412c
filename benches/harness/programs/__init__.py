"""Scripts that run in a process of their own, and import nothing from the harness."""
