"""What each side of a gate really imports, so that code is not compared with itself by mistake."""

from pathlib import Path

from gpubench.errors import InputError
from gpubench.gate.environments import Checkout, is_source_in
from gpubench.gate.reference import is_checked_out, is_unchanged
from gpubench.gate.side import Side
from gpubench.results.comparison import header_changes
from gpubench.store.reader import read_header

TO_TEST_THE_MACHINE = "To measure the same code on purpose, give this Python as --old."


def describe_sides(old: Side, new: Side) -> dict[str, tuple[str, str]]:
    """The two environments, and where each has gpubench, the backends and the repository's code."""
    places = old.contents.places, new.contents.places
    return {
        "environment": (old.environment.title, new.environment.title),
        **{f"{name} from": (places[0].get(name, "-"), place) for name, place in places[1].items()},
    }


def is_same_code(old: Side, new: Side) -> bool:
    """Whether no difference is known in the sides' code, or in what is installed for them."""
    headers_agree = not header_changes(read_header(old.directory), read_header(new.directory))
    if old.environment.checkout and new.environment.is_current:
        return headers_agree or is_unchanged(old.environment.checkout)
    return headers_agree and old.contents.installed == new.contents.installed


def refuse_accidents(old: Side, new: Side) -> None:
    """Raise `InputError` unless the sides hold what the user meant to compare."""
    if checkout := old.environment.checkout:
        _require_the_commit(old, checkout)
        if new.environment.is_current:
            _require_the_working_tree(new, checkout)
        if is_same_code(old, new) and is_checked_out(checkout):
            raise InputError(
                f"{old.environment.title} is the commit that is checked out, and nothing that the "
                "study measures has changed since, so it would be compared with itself. Give the "
                "commit before the change; a shallow clone has to fetch it first. "
                + TO_TEST_THE_MACHINE
            )
    elif old.contents.prefix != new.contents.prefix:
        common = set(old.contents.editable) & set(new.contents.editable)
        if common and is_same_code(old, new):
            raise InputError(
                f"both environments have {min(common)} as an editable install and differ in "
                "nothing else, so it would be compared with itself. Install the old one without "
                f"-e, or use --old-ref. {TO_TEST_THE_MACHINE}"
            )


def _require_the_commit(old: Side, checkout: Checkout) -> None:
    places = {name: Path(place) for name, place in old.contents.places.items()}
    for name, place in places.items():
        if is_source_in(checkout.repository, place):
            raise InputError(
                f"{old.environment.title} has no {name} of its own, and would import that of the "
                f"working tree, from {place}. Give a commit that has it."
            )
    measured = {name: place for name, place in places.items() if name in old.contents.measured}
    if not any(place.is_relative_to(checkout.source.parent) for place in measured.values()):
        raise InputError(
            f"nothing that the study measures comes from {checkout.repository}, so its commits "
            "cannot differ. Run the gate in the repository of gpubench or of a backend of the "
            "study, or give another Python as --old."
        )


def _require_the_working_tree(new: Side, checkout: Checkout) -> None:
    """What the old side takes from its commit, the new one must take from the working tree."""
    for name in checkout.packages:
        place = Path(new.contents.places.get(name, checkout.repository))
        if not is_source_in(checkout.repository, place) and _is_stale(place, checkout.repository):
            raise InputError(
                f"this Python imports {name} from {place}, which is not the code in "
                f"{checkout.repository}. Install that first, as with `pip install -e .`"
            )


def _is_stale(installed: Path, repository: Path) -> bool:
    """Whether an installed package or module has other Python code than the working tree's."""

    def code(root: Path) -> dict[Path, bytes]:
        files = root.rglob("*.py") if root.is_dir() else [root]
        return {file.relative_to(root): file.read_bytes() for file in files}

    for folder in ("", "src", "python", "lib"):
        if (own := repository / folder / installed.name).exists():
            copy = code(installed)  # a build can add files, such as one with its version
            return any(copy.get(name) != content for name, content in code(own).items())
    return False
