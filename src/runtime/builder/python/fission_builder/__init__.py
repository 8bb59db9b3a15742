"""The parts of the built-in builder for Python. `build` says how they fit together."""
