"""Says in the compiler's copy of a module what its declarations cannot. No line moves."""

import ast
from collections.abc import Iterator

from mrsched.compiled.declarations import Declarations

# Every task or instant makes one of these, so the memory of old ones is kept for the next.
# None may have a `__del__`, which is called only once for the same memory.
_REUSED = ("Attempt", "Launch", "Finished", "Outputs", "Scheduled", "Shuffle")
_MOST_KEPT = 4096  # a whole wave of tasks may end at once
_MADE_BY_USERS = ("LocalityClock", "OfferRule")

_Edit = tuple[int, int, str]  # a line, a byte of it, and the text to put there


def _edits(tree: ast.Module, declared: Declarations) -> Iterator[_Edit]:
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    yield imports[-1].lineno, 0, "import cython; "
    for node in (one for procedure in declared.procedures for one in ast.walk(procedure)):
        if isinstance(node, ast.Return) and node.value is None:
            yield node.lineno, node.col_offset + len("return"), " False"
    for node in (one for structure in declared.own.values() for one in structure.body):
        if isinstance(node, ast.AnnAssign) and node.value and ast.unparse(node.value) == "None":
            yield node.lineno, node.annotation.end_col_offset or 0, "  #"  # C begins with None too
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and node.name in _REUSED:
            first = min([node.lineno, *(one.lineno for one in node.decorator_list)])
            yield first - 2, 0, f"@cython.freelist({_MOST_KEPT})"  # these two lines are blank
            yield first - 1, 0, "@cython.cclass"
        elif isinstance(node, ast.ClassDef) and node.name in _MADE_BY_USERS:
            docstring = node.body[0]  # which is where `inspect` looks for a C class's signature
            yield docstring.lineno, docstring.col_offset + 3, rf"{node.name}()\n--\n\n"
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in declared.messages:
            yield node.lineno, node.col_offset, "_new_"
        elif isinstance(node, ast.alias) and node.name in declared.renamed:
            # The declarations import it from its own module, and Cython takes no second import.
            yield node.lineno, node.col_offset + len(node.name), f" as _{node.name}"


def rewritten(text: str, declared: Declarations) -> str:
    """Return a typed module's source, as Cython is to see it."""
    lines = text.encode().split(b"\n")
    for number, place, new in sorted(_edits(ast.parse(text), declared), reverse=True):
        line = lines[number - 1]
        lines[number - 1] = line[:place] + new.encode() + line[place:]
    return b"\n".join(lines).decode()
