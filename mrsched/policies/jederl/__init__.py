"""JEDERL: a trained graph network that picks a task, and then a device."""
