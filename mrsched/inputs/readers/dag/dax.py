"""Pegasus's DAX, versions 2 and 3, with run times as its workflow generator writes them."""

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from mrsched.errors import suggest
from mrsched.inputs.readers.dag.workflow import WorkflowReader, WorkflowTask
from mrsched.inputs.readers.numbers import number
from mrsched.inputs.readers.xml_text import XmlFile
from mrsched.model.workload import Workload


class DaxReader(WorkflowReader):
    name = "dax"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return head.lstrip().startswith("<") and bool(re.search(r"<(\w+:)?adag[\s>/]", head))

    def read(self, path: Path) -> Workload:
        xml = XmlFile(path)
        if xml.root.tag != "adag":
            raise xml.error(xml.root, f"the root element is <{xml.root.tag}>, not <adag>")
        jobs = [element for element in xml.root if element.tag in ("job", "dax", "dag")]
        parents: dict[str, list[str]] = {xml.required(job, "id"): [] for job in jobs}
        for child in xml.root.iterfind("child"):
            edges = child.findall("parent")
            for element in (child, *edges):
                if (name := xml.required(element, "ref")) not in parents:
                    hint = suggest(name, parents)
                    raise xml.error(element, f"the {element.tag} {name!r} is unknown; {hint}")
            parents[xml.required(child, "ref")] += [xml.required(edge, "ref") for edge in edges]
        tasks = [_task(xml, job, parents) for job in jobs]
        return self.workload(path, xml.root.get("name") or "workflow", tasks)


def _task(xml: XmlFile, job: Element, parents: dict[str, list[str]]) -> WorkflowTask:
    name = xml.required(job, "id")

    def value(element: Element, text: str, what: str) -> float:
        try:
            return number(text)
        except ValueError as error:
            raise xml.error(element, f"task {name!r}: {what} {error}") from None

    stated = {p.get("key", ""): p.text or "" for p in job.iterfind("profile")} | job.attrib
    if "runtime" not in stated:
        raise xml.error(job, f"task {name!r} has no runtime, as an attribute or a profile")
    reads, writes = [], {}
    for use in job.iterfind("uses"):
        file = use.get("file", "").strip() or xml.required(use, "name")
        link = use.get("link", "").strip().lower()
        if link in ("input", "inout"):
            reads.append(file)
        if link in ("output", "inout"):
            writes[file] = value(use, use.get("size", "0"), f"the size of {file!r}")
    run_s = value(job, stated["runtime"], "runtime")
    cores = value(job, stated.get("cores", "1"), "cores")
    return WorkflowTask(name, run_s, cores, parents[name], reads, writes, partial(xml.at, job))
