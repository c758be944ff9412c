"""One module for each benchmark, with `prepare` to make its data and `run` to report on it."""
