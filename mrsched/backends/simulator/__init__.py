"""The discrete-event simulator, with its injected faults and shared links."""
