"""The benchmarks: data, the sides that are compared, and the jobs that compare them."""
