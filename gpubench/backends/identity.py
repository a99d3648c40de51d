"""What makes an outside backend the same in two runs: its code, and the libraries that it imports.

Imports are read from the source, so those inside a function count too. What is installed is known
by its version. Anything else, such as a neighbouring file or an editable install, is code.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

INSTALLED_IN = {"site-packages", "dist-packages"}
KNOWN = {"gpubench", "__main__", *sys.stdlib_module_names}  # every run records gpubench and Python


@dataclass
class Code:
    """The contents of files, under names that are the same on any machine, and what they import."""

    files: dict[str, bytes] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)


def code_of(module: str, source: bytes) -> Code:
    """The code of a file with this `source`, or without one that of an imported `module`."""
    code, own = Code(), module.partition(".")[0]
    if source:
        waiting = list(_imports(source))
        code.files[module] = source
    else:
        location = getattr(sys.modules[module], "__file__", None)
        waiting = [own, *(_imports(Path(location).read_bytes()) if location else ())]
    while waiting:
        if (package := waiting.pop()) in code.packages | KNOWN:
            continue
        code.packages.add(package)
        for root in _roots(package):
            is_installed = not INSTALLED_IN.isdisjoint(root.parts)
            if is_installed and (source or package != own):
                continue
            for path in _files(root, (".py",) if is_installed else tuple(all_suffixes())):
                content = code.files[path.relative_to(root.parent).as_posix()] = path.read_bytes()
                waiting += [] if is_installed else _imports(content)
    return code


def code_hash(code: Code) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(code.files.items()):
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]


def library_versions(code: Code) -> dict[str, str]:
    providers = metadata.packages_distributions()
    names = {name for package in code.packages for name in providers.get(package, ())}
    return {name: metadata.version(name) for name in sorted(names)}


def _imports(content: bytes) -> Iterator[str]:
    """The top-level packages. A compiled module has none to read."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _roots(package: str) -> list[Path]:
    """The folders of a package, or the file of a module. Finding them imports nothing."""
    try:
        spec = find_spec(package)
    except ValueError:  # a module that was made in memory
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin else []


def _files(root: Path, suffixes: tuple[str, ...]) -> list[Path]:
    paths = root.rglob("*") if root.is_dir() else [root]
    return [p for p in paths if p.name.endswith(suffixes) and p.suffix != ".pyc" and p.is_file()]
