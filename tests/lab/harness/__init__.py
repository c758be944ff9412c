"""What the tests of the lab share: the programs that they drive, and sample data."""
