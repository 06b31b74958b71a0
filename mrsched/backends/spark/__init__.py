"""The backend that runs attempts on real Spark."""
