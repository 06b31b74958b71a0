"""The engine, the tracker and the policy interface. Nothing here reads a file."""
