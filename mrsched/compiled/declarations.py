"""Writes the declarations for Cython's pure-Python mode, from a module's own annotations.

docs/architecture.md lists the rules. A type that is not named here stays a Python object.
"""

import ast
from collections.abc import Iterator, Mapping
from importlib import import_module

_C_TYPES = {
    "int": "Py_ssize_t", "float": "double", "bool": "bint", "Word": "unsigned long long",
    "Ints": "int[::1]", "Longs": "long long[::1]", "Doubles": "double[::1]",
    "array[int]": "int[::1]", "array[float]": "double[::1]",
}  # fmt: skip
_ERROR_VALUES = {
    "Py_ssize_t": " except? -7", "double": " except? -7", "bint": " except -1",
    "unsigned long long": " except? 7",
}  # fmt: skip
_CONTAINERS = ("list", "dict", "set", "bytearray")
# Any other class is final, so that C can call its methods directly.
_PUBLIC_CLASSES = ("View", "Job", "Stage", "Task", "Running", "LocalityClock", "OfferRule")
_SUBCLASSED = (
    *_PUBLIC_CLASSES,
    "_Handle", "Decider", "Engine", "Tracker", "Offers", "Shuffle", "Backend", "ActionStream",
)  # fmt: skip
# These can be imported while building, as they need only the standard library.
_CONSTANTS = ("mrsched.model.cluster", "mrsched.scheduler.status")
_SHARED_FUNCTIONS = ("board_of", "task_of", "running_of")  # that other modules call directly
_PUBLIC = ("mrsched", "mrsched.toolkit")
_CLOSURES = (ast.Yield, ast.YieldFrom, ast.Lambda, ast.GeneratorExp, ast.FunctionDef)


def structures(trees: Mapping[str, ast.Module]) -> dict[str, tuple[str, ast.ClassDef]]:
    """Return the classes that become C structures, each with its module. Bases must come first."""
    found: dict[str, tuple[str, ast.ClassDef]] = {}
    for module, tree in trees.items():
        for node in tree.body:
            if not isinstance(node, ast.ClassDef):
                continue
            has_slots = any("slots=True" in ast.unparse(one) for one in node.decorator_list)
            if not has_slots and all(ast.unparse(base) in found for base in node.bases):
                found[node.name] = module, node
    return found


def _is_final(node: ast.ClassDef) -> bool:
    return node.name not in _SUBCLASSED and not node.bases


def _is_frozen(node: ast.ClassDef) -> bool:
    return any("frozen=True" in ast.unparse(one) for one in node.decorator_list)


class Declarations:
    """Those of one module. `trees` are all the typed modules, by name."""

    def __init__(self, module: str, trees: Mapping[str, ast.Module]) -> None:
        self._module, self._tree, self._all = module, trees[module], structures(trees)
        self._imports = {
            alias.name: node.module
            for node in ast.walk(self._tree)
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("mrsched")
            for alias in node.names
        }
        self.own = {name: node for name, (home, node) in self._all.items() if home == module}
        republished = [name for name in self._all if self._imports.get(name) in _PUBLIC]
        self._foreign = [n for n, (home, _) in self._all.items() if self._imports.get(n) == home]
        self._foreign += republished
        self._functions = [name for name in _SHARED_FUNCTIONS if name in self._imports]
        self.renamed = self._functions + republished
        self.procedures: list[ast.FunctionDef] = []  # they return False in place of None
        self.messages = [name for name in self._foreign if _is_frozen(self._all[name][1])]
        self.text = self._text()

    def _text(self) -> str:
        lines = ["cimport cython"]
        lines += [f"from {self._all[name][0]} cimport {name}" for name in self._foreign]
        lines += [f"from {self._imports[name]} cimport {name}" for name in self._functions]
        lines += [f"cdef class {name}" for name, node in self.own.items() if not node.bases]
        lines += self._constants()
        for name in self.messages:
            lines += self._constructor(self._all[name][1])
        for node in self._tree.body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("_"):
                lines += self._function(node, "cdef")
            elif isinstance(node, ast.FunctionDef) and node.name in _SHARED_FUNCTIONS:
                lines += self._function(node, "cpdef")
        for node in self.own.values():
            lines += ["@cython.final"] * _is_final(node)
            lines.append(
                f"cdef class {node.name}{''.join(f'({ast.unparse(b)})' for b in node.bases)}:"
            )
            lines += [f"    {line}" for line in (*self._members(node), "pass")]
        return "\n".join(lines) + "\n"

    def _type(self, annotation: ast.expr | None) -> str:
        text = ast.unparse(annotation) if annotation else ""
        if text in _C_TYPES:
            return _C_TYPES[text]
        if isinstance(annotation, ast.BinOp) and ast.unparse(annotation.right) == "None":
            annotation = annotation.left  # a reference may be None, but a number may not
        if isinstance(annotation, ast.Subscript):
            annotation = annotation.value
        name = annotation.id if isinstance(annotation, ast.Name) else ""
        return name if name in (*_CONTAINERS, *self.own, *self._foreign) else "object"

    def _parameter_type(self, annotation: ast.expr | None) -> str:
        """A user may hand a policy's parts a stand-in for the view or a job, so those stay open."""
        kind = self._type(annotation)
        return "object" if kind in ("View", "Job") and ".policies." in self._module else kind

    def _constants(self) -> Iterator[str]:
        """Declare the imported ones, and the annotated ones, which no other module can import."""
        for name, home in self._imports.items():
            if name.isupper() and home in _CONSTANTS:
                value = getattr(import_module(home), name)
                kind = "int" if isinstance(value, int) else type(value).__name__
                yield f"cdef {_C_TYPES.get(kind, 'object')} {name}"
        for node in self._tree.body:
            if isinstance(node, ast.AnnAssign):
                yield f"cdef {self._type(node.annotation)} {ast.unparse(node.target)}"

    def _constructor(self, node: ast.ClassDef) -> Iterator[str]:
        """Define a function that makes a message, without boxing each number as its class would."""
        fields = self._attributes(node)
        parameters = ", ".join(f"{kind} {name}" for name, kind in fields.items())
        yield f"cdef inline {node.name} _new_{node.name}({parameters}):"
        yield f"    cdef {node.name} made = {node.name}.__new__({node.name})"
        yield from (f"    made.{name} = {name}" for name in fields)
        yield "    return made"

    def _attributes(self, node: ast.ClassDef) -> dict[str, str]:
        annotated = (one for one in node.body if isinstance(one, ast.AnnAssign))
        return {ast.unparse(one.target): self._type(one.annotation) for one in annotated}

    def _members(self, node: ast.ClassDef) -> Iterator[str]:
        is_frozen = _is_frozen(node)
        for name, kind in self._attributes(node).items():
            is_array = kind.endswith("]")
            is_hidden = name.startswith("__") or (is_array and name.startswith("_"))
            access = "" if is_hidden else "readonly " if is_frozen or is_array else "public "
            yield f"cdef {access}{kind} {name}"
        self._require_declared(node)
        is_public = not {node.name, *map(ast.unparse, node.bases)}.isdisjoint(_PUBLIC_CLASSES)
        for one in node.body:
            if isinstance(one, ast.FunctionDef) and not one.name.startswith("__"):
                is_private = one.name.startswith("_") and _is_final(node)
                yield from self._function(one, "cdef" if is_private else "cpdef", is_public)

    def _require_declared(self, node: ast.ClassDef) -> None:
        """Refuse an attribute without an annotation, which only the compiled class would lack."""
        classes = [node, *(self._all[ast.unparse(base)][1] for base in node.bases)]
        declared = {name for one in classes for name in self._attributes(one)}
        for one in ast.walk(node):
            if not (isinstance(one, ast.Attribute) and isinstance(one.ctx, ast.Store)):
                continue
            if ast.unparse(one.value) == "self" and one.attr not in declared:
                place = f"{self._module}, line {one.lineno}"
                raise TypeError(f"{place}: annotate {one.attr} in the body of {node.name}")

    def _function(
        self, node: ast.FunctionDef, keyword: str, is_public: bool = False
    ) -> Iterator[str]:
        """Declare a function, unless it is of a kind that C cannot call directly."""
        inner = [one for statement in node.body for one in ast.walk(statement)]
        arguments = node.args
        if node.decorator_list or arguments.kwonlyargs or arguments.vararg or arguments.kwarg:
            return
        if any(isinstance(one, _CLOSURES) for one in inner):
            return
        annotated = (one for one in inner if isinstance(one, ast.AnnAssign))
        own = {ast.unparse(one.target): self._type(one.annotation) for one in annotated}
        if pairs := [f'{name}="{kind}"' for name, kind in own.items() if name.isidentifier()]:
            yield f"@cython.locals({', '.join(pairs)})"
        required = len(arguments.args) - len(arguments.defaults)
        parameters = (
            "self"
            if one.arg == "self"
            else f"{self._parameter_type(one.annotation)} {one.arg}{'=*' * (place >= required)}"
            for place, one in enumerate(arguments.args)
        )
        returns = self._type(node.returns)
        if not is_public and node.returns and ast.unparse(node.returns) == "None":
            # Each change to None's count of references must wait for the one before.
            returns = "bint"
            self.procedures.append(node)
        # Without a value that signals an error, each call would have to ask the interpreter.
        clause = _ERROR_VALUES.get(returns, "")
        yield f"{keyword} {returns} {node.name}({', '.join(parameters)}){clause}"
