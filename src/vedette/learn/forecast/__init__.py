"""Says what comes next, and how sure that is. Plain NumPy, so there is nothing to compile."""
