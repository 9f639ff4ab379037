"""The Hessian that is left when some rows of W are always at their best."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.batched import multiply_by_task
from mtltoolbox.data.hessians import Grams, Hessian


@dataclass(frozen=True)
class ArrowSystem:
    """Per-task matrices (T × u × u) on u rows, of which the first `n_own` are free and the rest equal in all tasks."""

    blocks: Array
    n_own: int

    def solve(self, B: Array) -> Array:
        """The u × T matrix of that form that minimises ½⟨Z, blocks(Z)⟩ − ⟨B, Z⟩."""
        own = multiply_by_task(self._own_inverses, B[: self.n_own])
        if self.n_own == len(B):
            return own
        rest = B[self.n_own :] - multiply_by_task(self._cross.transpose(0, 2, 1), own)
        shared = self._shared_inverse @ rest.sum(axis=1)
        return np.vstack([own - (self._response @ shared).T, np.repeat(shared[:, None], B.shape[1], axis=1)])

    @cached_property
    def _own_inverses(self) -> Array:
        return _pseudo_inverses(self.blocks[:, : self.n_own, : self.n_own], self._noise)

    @property
    def _cross(self) -> Array:
        return self.blocks[:, : self.n_own, self.n_own :]

    @cached_property
    def _response(self) -> Array:
        return self._own_inverses @ self._cross

    @cached_property
    def _shared_inverse(self) -> Array:
        complements = self.blocks[:, self.n_own :, self.n_own :] - self._cross.transpose(0, 2, 1) @ self._response
        return _pseudo_inverses(complements.sum(axis=0, keepdims=True), self._noise * len(self.blocks))[0]

    @property
    def _noise(self) -> float:
        return 1e-13 * float(self.blocks.max())


def deflate(hessian: Hessian, kept: Array, removed: Array, system: ArrowSystem) -> Hessian:
    """The Schur complement on the rows `kept`, where `system` holds the curvature of the rows `removed`."""
    if isinstance(hessian, Grams) and system.n_own == len(removed):
        cross = hessian.matrices[:, kept[:, None], removed]
        explained = cross @ system._own_inverses[: len(cross)] @ cross.transpose(0, 2, 1)
        remainder = hessian.matrices[:, kept[:, None], kept] - explained
        # What the removed rows explain in full must have no curvature, and not rounding error of either sign.
        left = np.einsum("tjj->tj", remainder) > 1e-12 * np.einsum("tjj->tj", explained)
        return Grams(remainder * left[:, :, None] * left[:, None, :], hessian.shape[1])
    units = np.equal.outer(removed, np.arange(hessian.shape[0]))[:, :, None] * np.ones(hessian.shape[1])
    return Deflated(hessian.restrict(kept), np.array([hessian.apply(unit)[kept] for unit in units]), system)


class Deflated(Hessian):
    """kept − cross·system⁻¹·crossᵀ, where `cross` is u × d × T."""

    is_reused = True

    def __init__(self, kept: Hessian, cross: Array, system: ArrowSystem) -> None:
        self.kept, self.cross, self.system = kept, cross, system
        self.shape, self.can_factorise = kept.shape, kept.can_factorise
        self._shifted: tuple[float | Array, Array, ArrowSystem] | None = None

    def apply(self, W: Array) -> Array:
        return self.kept.apply(W) - _mix(self.cross, self.system.solve(np.einsum("udt,dt->ut", self.cross, W)))

    def diagonal(self) -> Array:
        """From above."""
        return self.kept.diagonal()

    def solve(self, B: Array, shift: float | Array) -> Array:
        if self._shifted is None or not np.array_equal(self._shifted[0], shift):
            solved = np.array([self.kept.solve(each, shift) for each in self.cross])
            blocks = self.system.blocks - np.einsum("udt,vdt->tuv", self.cross, solved)
            self._shifted = shift, solved, ArrowSystem(blocks, self.system.n_own)
        _, solved, system = self._shifted
        return self.kept.solve(B, shift) + _mix(solved, system.solve(np.einsum("udt,dt->ut", solved, B)))

    def restrict(self, features: Array) -> Hessian:
        return Deflated(self.kept.restrict(features), self.cross[:, features], self.system)

    def on_basis(self, U: Array) -> Hessian:
        return Deflated(self.kept.on_basis(U), U.T @ self.cross, self.system)


def _mix(columns: Array, amounts: Array) -> Array:
    return np.einsum("udt,ut->dt", columns, amounts)


def _pseudo_inverses(matrices: Array, noise: float) -> Array:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors / np.where(values > noise, values, np.inf)[:, None, :]) @ vectors.transpose(0, 2, 1)
