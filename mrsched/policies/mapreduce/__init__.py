"""Simple job orders, locality schedulers and speculative execution."""
