"""Ways to write YARN's queue files, and to build or run them."""

from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import checked, job, scenario_of, stage

NEWER_MODE = {"legacy-queue-mode.enabled": "false"}
DOMINANT = {
    "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
}


def properties(settings):
    rows = (
        f"<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n"
        for key, value in settings.items()
    )
    return f"<configuration>\n{''.join(rows)}</configuration>"


def capacities(by_path, *more):
    """A Capacity file with these queues and capacities, and further properties."""
    children = {}
    for path in by_path:
        parent, _, name = f"root.{path}".rpartition(".")
        children.setdefault(f"{parent}.queues", []).append(name)
    settings = {key: ",".join(names) for key, names in children.items()}
    settings |= {f"root.{path}.capacity": text for path, text in by_path.items()}
    return properties(settings | {key: text for table in more for key, text in table.items()})


def allocations(text):
    return f"<allocations>{text}</allocations>"


def tasks(name, queue, count=8, user=None, memory_mb=0):
    """A job of tasks that take 10 s each."""
    return job(name, stage("s", 10, tasks=count, memory_mb=memory_mb), queue=queue, user=user)


def scenario(folder, text, jobs, cpus, memory_mb, table):
    (folder / "queues.xml").write_text(text)
    return scenario_of(
        *jobs,
        policies=["fair" if text.startswith("<allocations") else "capacity"],
        cluster={"nodes": 1, "devices": {"cpu": cpus}, "memory_mb": memory_mb},
        queues={"file": str(folder / "queues.xml"), **table},
    )


def pools_of(folder, text, *queues, cpus=8, memory_mb=None, **table):
    """The pools by path, and the notes, if jobs go to these queues."""
    jobs = [tasks(f"j{at}", queue) for at, queue in enumerate(queues or ["a"])]
    trial = Scenario(scenario(folder, text, jobs, cpus, memory_mb, table)).trial({}, 0)
    return {pool.name: pool for pool in trial.setup.queues.pools}, "\n".join(trial.notes)


def simulate(folder, text, *jobs, cpus=8, memory_mb=None, **table):
    return checked(scenario(folder, text, jobs, cpus, memory_mb, table))


def at_first(results):
    """The number of tasks that each job starts at once."""
    return results.attempts.query("start_s == 0")["job"].value_counts().to_dict()


def ends(results):
    return dict(zip(results.jobs["job"], results.jobs["finish_s"], strict=True))
