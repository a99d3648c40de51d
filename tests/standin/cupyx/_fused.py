"""The results of `gpu_tiles`, from `cpu_tiles`. The GPU's loops do not vectorise on a CPU.

`compile` turns a routine into code for the launch's type and kernel formula.
"""

import numpy as np

from gpubench.engine.kernels import cpu_tiles


def write_values(compile, u, u_offsets, sources, columns, v_offsets, targets, values, degree):
    v, no_sums = np.ascontiguousarray(columns.T), np.empty((0, 0))
    for p, rows in enumerate(targets):
        panels = _packed(compile, v, v_offsets, rows, np.ones(len(rows)))
        _multiply(compile, u, u_offsets, sources[p], panels, values[p][None], no_sums, degree)


def add_sums(
    compile, u, u_offsets, sources, weights, counts, columns, v_offsets, targets, sums, degree
):
    """The first of the parts gets each whole sum."""
    v, no_values = np.ascontiguousarray(columns.T), np.empty((0, 0, 0), u.dtype)
    for p in np.flatnonzero(counts):
        panels = _packed(compile, u, u_offsets, sources[p, : counts[p]], weights[p, : counts[p]])
        _multiply(compile, v, v_offsets, targets[p], panels, no_values, sums[0, p][None], degree)


def _packed(compile, coordinates, offsets, rows, weights):
    real = coordinates.dtype
    panels = cpu_tiles.Panels.empty(1, len(rows), coordinates.shape[1], real, real)
    compile(cpu_tiles.pack)(0, 1, coordinates, offsets, rows[None], weights[None], *panels)
    return panels


def _multiply(compile, coordinates, offsets, rows, panels, values, sums, degree):
    bands, slab = -(-len(rows) // cpu_tiles.BAND), int(panels.counts[0])
    arguments = coordinates, offsets, rows[None], *panels, slab, False, False, values, sums, degree
    compile(cpu_tiles.multiply)(0, bands, *arguments)


QUICKER = {"write_values": write_values, "add_sums": add_sums}
