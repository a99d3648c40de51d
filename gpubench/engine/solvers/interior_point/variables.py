"""The interior point's variables for a batch, and their way to and from the rows of its system.

A two-sided row has two variables, one for each sign. They are eliminated from the Newton system
here, so that it has one equation a row whatever the task.
"""

from collections.abc import Callable
from typing import Any

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import chunked
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.interior_point import steps
from gpubench.engine.solvers.interior_point.newton import Direction
from gpubench.engine.solvers.interior_point.steps import ALPHA, COST, RIGHT_SIDE, SIGN, WEIGHT

Step = Callable[[bool], tuple[Array, Array]]


class Variables:
    """`state` is (the fields of `steps`, problems, sides, width)."""

    def __init__(self, device: Device, problems: Problems) -> None:
        xp, self.device, self.two_sided = device.xp, device, problems.two_sided
        self.capped = int(problems.loss == Loss.HINGE)
        shape = len(problems), 1 + self.two_sided, problems.width
        self.state = state = xp.zeros((steps.FIELDS, *shape))
        self._blocks = state.reshape(steps.FIELDS, -1, chunked(problems.cost).shape[1])
        if self.two_sided:
            state[SIGN, :, 0] = 1.0 * (problems.live & (problems.sign >= 0))
            state[SIGN, :, 1] = -1.0 * (problems.live & (problems.sign <= 0))
        else:
            state[SIGN, :, 0] = problems.sign * problems.live
        self.live = state[SIGN] != 0
        state[COST], state[steps.RIDGE] = (
            self.live * problems.cost[:, None],
            problems.ridge[:, None],
        )
        state[steps.NEEDED] = state[SIGN] * problems.target[:, None] - problems.epsilon

    def launch(self, routine: Any, *arguments: Any) -> None:
        count, values = self._blocks.shape[1], self.state.size
        self.device.launch(routine, count, self._blocks, *arguments, values=values)

    def totals(self, routine: Any, count: int, *arguments: Any) -> tuple[Array, ...]:
        """Return a routine's results for each problem: sums, but the last is a maximum."""
        parts = self.device.xp.empty((self._blocks.shape[1], count))
        self.launch(routine, *arguments, parts)
        if len(parts) == len(self.live):
            return tuple(parts.T)
        parts = parts.reshape(len(self.live), -1, count)
        return *parts[:, :, :-1].sum(axis=1).T, parts[:, :, -1].max(axis=1)

    def blocks(self, values: Array) -> Array:
        """Return a value for each row, or for each variable, as the routines read it."""
        if self.two_sided and values.ndim == 2:
            values = self.device.xp.stack([values, values], axis=1)
        return values.reshape(self._blocks.shape[1:])

    def beta(self) -> Array:
        signed = self.state[SIGN] * self.state[ALPHA]
        return signed[:, 0] + signed[:, 1] if self.two_sided else signed[:, 0]

    def factorise(self, factorise: Callable[[Array, Array], Direction], alive: Array) -> Step:
        """Return a function of whether to refine, which solves for RIGHT_SIDE as it then is.

        It gives the changes of the variables, signed, and of the system's v.
        """
        xp, weight, side = self.device.xp, self.state[WEIGHT], self.state[RIGHT_SIDE]
        if not self.two_sided:
            direction = factorise(weight[:, 0], alive)
            return lambda refine: _with_sides(*direction(side[:, 0], refine))
        plus, minus = (weight[:, k] * self.live[:, k] for k in (0, 1))
        together = plus + minus
        direction = factorise(together + ~self.live.any(axis=1), alive)
        together += together == 0
        plus, minus, exchange = plus / together, minus / together, plus * (minus / together)

        def step(refine: bool) -> tuple[Array, Array]:
            d_beta, d_v = direction(plus * side[:, 0] + minus * side[:, 1], refine)
            between = exchange * (side[:, 0] - side[:, 1])  # which leaves beta as it is
            return xp.stack([plus * d_beta + between, minus * d_beta - between], axis=1), d_v

        return step


def _with_sides(d_beta: Array, d_v: Array) -> tuple[Array, Array]:
    return d_beta[:, None], d_v
