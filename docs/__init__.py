"""The programs that keep the docs in step with the results and the code."""
