"""The programs under test, each as a way to turn SQL into a command."""
