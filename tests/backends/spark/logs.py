"""Spark's own account of what ran, from its event log."""

import json


def logged_tasks(folder):
    """The tasks of each attempt's Spark job, in order: its label, and (executor, end) for each."""
    (log,) = (folder / "spark-events").iterdir()
    jobs = {}
    for event in map(json.loads, log.read_text().splitlines()):
        if event["Event"] == "SparkListenerJobStart":
            properties = event["Properties"]
            if properties["spark.jobGroup.id"] != "warm-up":
                jobs[event["Stage IDs"][0]] = (properties["spark.job.description"], [])
        elif event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in jobs:
            ended = event["Task Info"]["Executor ID"], event["Task End Reason"]["Reason"]
            jobs[event["Stage ID"]][1].append(ended)
    return list(jobs.values())


def confirmed_and_recorded(folder, attempts):
    """Where each finished attempt's tasks ran: by Spark's log, and by our records."""
    confirmed = [
        (label.split(" on ")[0], executor)
        for label, tasks in logged_tasks(folder)
        for executor, end in tasks
        if end == "Success"
    ]
    recorded = [
        (f"{row.job} {row.stage} {row.task}.{row.attempt}", row.executor)
        for row in attempts.query("outcome == 'done'").itertuples()
        for _ in range(row.width)
    ]
    return sorted(confirmed), sorted(recorded)
