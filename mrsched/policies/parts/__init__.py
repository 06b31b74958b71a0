"""The parts that policies are built from. `mrsched.toolkit` publishes them."""
