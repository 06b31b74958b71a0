"""Checks a block without running it."""

import re
import shlex
import tomllib
from pathlib import Path

from mrsched.cli.options import overrides
from mrsched.execution.applications import NATIVE
from mrsched.inputs.loading import load_file, shipped
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.inputs.settings import parameters
from mrsched.policies.catalog import find_policy
from tests.surface import COMMANDS


def whole_scenario(text):
    """Return the block's scenario, with a workload added if the block shows none."""
    jobs = [{"id": "j", "stages": [{"id": "s", "work_s": 1}]}]
    return {"workload": {"jobs": jobs}} | tomllib.loads(text)


def parse(block):
    if block.language == "python":
        compile(block.text, block.place, "exec")
    elif block.language == "toml":
        Scenario(whole_scenario(block.text))
    elif block.language == "sh":
        for line in block.text.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            while words and re.match(r"[A-Z_]+=", words[0]):
                del words[0]
            if words[:1] == ["mrsched"]:
                _parse_command(words[1], words[2:])
            elif words[:1] == ["python"]:
                source = Path(words[1]).read_text()
                for flag in _flags(words):
                    assert f'"{flag}"' in source, f"{words[1]} has no {flag}"
            else:
                assert words[:1] in ([], ["cat"]), f"{line}: this would go untested"


def _flags(words):
    return [word.split("=")[0] for word in words if word.startswith("--")]


def _existing(values):
    """Return an option's values, except files that an earlier slow command would have written."""
    values = [values] if isinstance(values, str) else values or ()
    return [value for value in values if "results/" not in value]


def _parse_command(name, words):
    context = COMMANDS[name].make_context(name, words)
    given = context.params
    if given.get("scenario"):
        Scenario(given["scenario"], overrides(_existing(given.get("sets"))))
    if name != "train":
        for policy in _existing(given.get("policy")):
            if not (name == "submit" and policy in NATIVE):
                find_policy(policy)
    if name == "reproduce" and given["name"] != "all":
        script = Path(given["name"])
        script = script if script.suffix else shipped("experiments") / f"{script}.py"
        options = parameters(load_file(script).main)
        for flag in _flags(context.args):
            assert flag[2:].replace("-", "_") in options, f"{script.name} has no {flag}"
    else:
        assert not context.args
