"""Carbon-aware schedulers for GPU training clusters."""
