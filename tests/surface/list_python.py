"""Lists each public module's `__all__`, and the package's private types that those mention.

The names come from the imported package. The signatures come from its syntax trees, because many
annotations exist only for type checkers. `make lint-python` holds the native module to its stub.
"""

import ast
import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from django.conf import settings

import sluicegate

Definition = tuple[str, ast.stmt]
mentioned: set[Definition] = set()


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        yield from statements(node.body) if isinstance(node, ast.If) else [node]


@cache
def parse(module: str) -> list[ast.stmt]:
    (path,) = Path(sluicegate.__file__).parent.glob(f"{module.replace('.', '/')}.py*")
    return list(statements(ast.parse(path.read_text()).body))


def name_of(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return getattr(node, "name", "")


def find(module: str, name: str) -> Definition | None:
    """`None` for what is not the package's own."""
    if name.startswith("_native."):
        return find(*name.split("."))
    for node in parse(module):
        if name_of(node) == name:
            return module, node
        if isinstance(node, ast.ImportFrom) and node.level and node.module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    package = module.split(".")[: -node.level]
                    return find(".".join([*package, node.module]), alias.name)
    return None


def show(module: str, node: ast.AST) -> str:
    names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
    found = filter(None, (find(module, name) for name in names))
    # The rest of the native module is for the package alone.
    mentioned.update(each for each in found if each[0] != "_native")
    return ast.unparse(node)


def is_public(name: str) -> bool:
    is_special = name.endswith("__") and name not in {"__module__", "__slots__"}
    return name[:1].isalpha() or is_special


def describe_class(path: str, module: str, node: ast.ClassDef) -> Iterator[str]:
    for base in [*node.bases, *node.keywords]:
        found = find(module, ast.unparse(base))
        if found and found[0] == "_native":
            yield from describe_class(path, *found)
        else:
            yield f"{path}: base {show(module, base)}"
    for member in statements(node.body):
        if is_public(name_of(member)):
            yield from describe(f"{path}.{name_of(member)}", module, member)
    for each in ast.walk(node):
        match each:
            case ast.Attribute(ast.Name("self"), name, ast.Store()) if is_public(name):
                yield f"{path}.{name}: attribute"
    if any("dataclass" in ast.unparse(each) for each in node.decorator_list):
        fields = [name_of(each) for each in node.body if isinstance(each, ast.AnnAssign)]
        # Those after `_: KW_ONLY` are given by name.
        yield f"{path}: fields {', '.join('*' if each == '_' else each for each in fields)}"


def describe(path: str, module: str, node: ast.stmt) -> Iterator[str]:
    marks = "".join(f" @{ast.unparse(each)}" for each in getattr(node, "decorator_list", []))
    match node:
        case ast.ClassDef():
            yield f"{path}: class{marks}"
            yield from describe_class(path, module, node)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            marks += " async" if isinstance(node, ast.AsyncFunctionDef) else ""
            yield f"{path}({show(module, node.args)}) -> {show(module, node.returns)}{marks}"
        case ast.AnnAssign():
            value = f" = {show(module, node.value)}" if node.value else ""
            yield f"{path}: {ast.unparse(node.annotation)}{value}"
            show(module, node.annotation)
        case ast.Assign():
            yield f"{path} = {show(module, node.value)}"


# REST framework reads them as it is imported.
settings.configure()
listed = set()
modules = [each.name for each in pkgutil.iter_modules(sluicegate.__path__) if each.name[0] != "_"]
for module in ["__init__", *modules]:
    imported = importlib.import_module(f"sluicegate.{module}".removesuffix(".__init__"))
    for name in imported.__all__:
        getattr(imported, name)
        listed.add(definition := find(module, name))
        print(*describe(f"{imported.__name__}.{name}", *definition), sep="\n")
print(f"sluicegate.__version__: {type(sluicegate.__version__).__name__}")

while unlisted := mentioned - listed:
    listed |= unlisted
    for module, node in unlisted:
        print(*describe(f"unexported {name_of(node)}", module, node), sep="\n")
