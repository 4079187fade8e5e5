"""Models beyond the benchmark's, which need control flow and shapes that depend on data."""
