"""Options and axes as class attributes, so that one definition is also a typed field of `Study`.

The command line reads these definitions whenever it starts, so this module loads no NumPy.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from inspect import Parameter, Signature
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform, get_args, overload

from gpubench.errors import InputError
from gpubench.study import values

Value = TypeVar("Value")
Given = TypeVar("Given")
T = TypeVar("T")

LIST = "LIST"  # the placeholder for values separated by commas


@dataclass(eq=False)
class Option(Generic[Value, Given]):
    """A keyword of `Study`, a key of a study file and a flag. It takes a `Given`, holds a `Value`.

    Parameters
    ----------
    parse : callable
        Checks what was given and returns the value. It raises `InputError` with the remedy.
    help : str
        For the command line. Without it the option is no flag.
    default
        What holds if nothing is given, written as a user would give it, or a function for that.
    default_help : str
        What the help says of the default, where the value itself would not do.
    choices : callable
        Returns the names to list after the help. It is called only when they are needed.
    placeholder : str
        What stands for the value in the help.
    """

    parse: Callable[[Any], Any]
    help: str = ""
    _: KW_ONLY
    default: Any = None
    default_help: str = ""
    choices: Callable[[], Collection[str]] | None = None
    placeholder: str = LIST
    name: str = field(init=False)
    types: tuple[Any, ...] = field(init=False)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.types = name, get_args(owner.__annotations__[name])
        self.__doc__ = self.help.removesuffix(":")

    @overload
    def __get__(self, table: None, owner: type) -> Self: ...
    @overload
    def __get__(self, table: object, owner: type) -> Value: ...
    def __get__(self, table: object, owner: type) -> Any:
        if table is None:
            return self
        return vars(table)[self.name] if self.name in vars(table) else self.default_value()

    def __set__(self, table: object, given: Given | None) -> None:
        raise AttributeError(f"{self.name} cannot be changed. Make a new {type(table).__name__}.")

    def read(self, given: Any) -> Any:
        return self.parse(given)

    def default_value(self) -> Any:
        given = self.default() if callable(self.default) else self.default
        return None if given is None else self.read(given)

    def accepted_type(self) -> Any:
        return self.types[1]


class Role(Enum):
    """What an axis acts on, which also says when it applies. Where it does not, it is None."""

    DATA = auto()  # the arrays that a backend is given
    KERNEL = auto()  # the kernel, if that names it among its parameters
    TASK = auto()  # the problem to solve, if the task names it among its axes
    OTHER = auto()


@dataclass(eq=False, kw_only=True)
class Axis(Option[tuple[T, ...], T | str | Iterable[T | str]]):
    """An option with a list of values, of which each cell has one. `parse` is for one value.

    Parameters
    ----------
    role : Role
        What it acts on, and so when it applies.
    phrase : str
        How a value is worded in the summary and the report, such as ``"C {}"``.
    curve : bool
        Whether its values have an order, along which the report draws the score.
    split : callable
        Turns what was given into a list of single values.
    """

    role: Role = Role.OTHER
    phrase: str = "{}"
    curve: bool = False
    split: Callable[[Any], list[Any]] = values.as_list

    def __set__(self, table: object, given: T | str | Iterable[T | str] | None) -> None:
        super().__set__(table, given)

    def read(self, given: Any) -> tuple[T, ...]:
        parsed = [self.parse(value) for value in self.split(given)]
        if not parsed:
            raise InputError(f"{self.name}: it is empty. Give at least one value.")
        return values.without_repeats(parsed)

    def default_value(self) -> tuple[T, ...]:
        return super().default_value() or ()

    @property
    def column_type(self) -> type:
        """The type of its column in the results. Values of several types make it `object`."""
        return self.types[0] if self.types[0] in (int, float, str) else object

    def accepted_type(self) -> Any:
        one = self.types[0] | str
        return one | Iterable[one]  # type: ignore[valid-type]


@dataclass_transform(kw_only_default=True)
class Table:
    """Values for the options that a class declares. Each is a keyword, and None leaves it unset."""

    options: ClassVar[dict[str, Option[Any, Any]]] = {}
    __signature__: ClassVar[Signature]

    def __init_subclass__(cls) -> None:
        own = {name: option for name, option in vars(cls).items() if isinstance(option, Option)}
        cls.options = cls.options | own
        cls.__signature__ = Signature(
            [
                Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=accepted | None)
                for name, option in cls.options.items()
                if (accepted := option.accepted_type())
            ]
        )

    def __init__(self, **given: Any) -> None:
        faults = []
        for name, value in given.items():
            try:
                if name not in self.options:
                    raise InputError(values.unknown("key", name, self.options))
                if value is not None:
                    vars(self)[name] = self.options[name].read(value)
            except InputError as fault:
                faults.append(str(fault))
        if faults:
            raise InputError("\n".join(faults))

    @classmethod
    def of_values(cls, parsed: dict[str, Any]) -> Self:
        """A table of values that were parsed before, such as those from `given`."""
        table = cls()
        vars(table).update(parsed)
        return table

    def given(self) -> dict[str, Any]:
        """The options that were set, as opposed to left at their defaults."""
        return {name: vars(self)[name] for name in self.options if name in vars(self)}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(self.given().items()))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.given().items())
        return f"{type(self).__name__}({arguments})"
