"""What is scheduled, and on what: workloads, clusters, queues, profiles and carbon intensity."""
