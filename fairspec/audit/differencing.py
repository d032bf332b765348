"""Finds the few people whose figure follows from a report's exact ones, and the cells to round so that it does not.

Each atom has an unknown total of each amount, and each exact cell is an equation in those. Take a random *drift*: a
change to the unknowns that changes no exact cell. A set of people's total follows from the cells if, and only if, the
drift leaves it as it was. That is tested for each hidden cell, and for the sets of `_System._partitions`. Then an
amount moves from one of those people to a partner, and each cell that would change is rounded.

Suffixes: k is an atom, u an unknown, f a cell's figures, l a listing, s a set of atoms, and d a drift.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress, islice

import numpy as np

from fairspec.audit.listings import NEVER_ROUNDED, Figures, Listing
from fairspec.audit.overlaps import Atoms, atoms_of, layouts_of
from fairspec.audit.scopes import Scope
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import combine

_MOST_SIDES = 3  # that the atoms of a set agree on
_MOST_CHOICES = 1350  # of sides, the fewest first: all that 20 sides have
_MOST_TRIED = 500  # partners from each cell
_DRIFTS = 2
_STILL = 1e-5  # a total that can drift moves less than this in both drifts once in ten billion times
_SETTLED = 1e-11  # what a drift may still change a cell by, for each root of its size


def round_against_differences(families: Sequence[Sequence[Listing]], scopes: Sequence[Scope]) -> None:
    """Mark cells as rounded until no few people's figure follows from the other cells of a family of listings."""
    layouts = layouts_of(scopes) if families else {}
    for family in families:
        atoms = atoms_of({whole: layouts[whole] for listing in family for whole in _scopes_of(listing)})
        crossed = [listing for listing in family if atoms.layouts.keys() >= set(_scopes_of(listing))]
        if crossed[1:]:
            _System(crossed, atoms).protect_all()


def _scopes_of(listing: Listing) -> list[Scope]:
    return [listing.whole, *listing.whole.searched]


@dataclass(frozen=True)
class _System:
    """The unknowns are numbered by amount, then by atom. The last unknown and the last cell stand for none."""

    listings: Sequence[Listing]
    atoms: Atoms

    @cached_property
    def _hide_below(self) -> int:
        return max(listing.hide_below for listing in self.listings)

    @cached_property
    def _cells(self) -> list[Figures]:
        return [cell for listing in self.listings for cell in listing.cells.values()]

    @property
    def _has_few(self) -> bool:
        atom_k = np.arange(len(self.atoms.people_k))
        return bool(self._hidden_f.any() or (self.atoms.people(atom_k, len(atom_k)) < self._hide_below).any())

    @cached_property
    def _hidden_f(self) -> BoolArray:
        return np.array([*(cell.is_hidden for cell in self._cells), False])

    @cached_property
    def _cost_f(self) -> FloatArray:
        """What it costs to round each cell, which is nothing once it is not exact."""
        return np.array([*(cell.cost if cell.is_exact else 0 for cell in self._cells), 0], float)

    @cached_property
    def _amounts(self) -> list[str]:
        return sorted({amount for listing in self.listings for amount in listing.amounts or [""]})

    def _unknowns(self, listing: Listing) -> IntArray:
        """Return a row of the atoms' unknowns for each of a listing's amounts."""
        size = len(self.atoms.people_k)
        return np.array([self._amounts.index(one) * size + np.arange(size) for one in listing.amounts or [""]])

    @cached_property
    def _free_u(self) -> BoolArray:
        """The unknowns that a reader does not know to be zero."""
        free_u = np.append(np.tile(self.atoms.people_k > 0, len(self._amounts)), False)
        for listing in self.listings:
            free_u[self._unknowns(listing)[:, self.atoms.layouts[listing.whole].zero_c]] = False
        return free_u

    @cached_property
    def _cell_lu(self) -> IntArray:
        """The cell of each listing that each unknown is in, or −1."""
        numbers = {cell: f for f, cell in enumerate(self._cells)}
        cell_lu = np.full((len(self.listings), len(self._free_u)), -1)
        for cell_u, listing in zip(cell_lu, self.listings):
            cell_u[self._unknowns(listing)] = _cells_of(listing, self.atoms, numbers)
        return np.where(self._free_u, cell_lu, -1)

    @cached_property
    def _members(self) -> list[IntArray]:
        """Each cell's unknowns."""
        listing_n, unknown_n = np.nonzero(self._cell_lu >= 0)
        cell_n = self._cell_lu[listing_n, unknown_n]
        ends = np.cumsum(np.bincount(cell_n, minlength=len(self._cells)))
        return np.split(unknown_n[np.argsort(cell_n, kind="stable")], ends)

    @cached_property
    def _sides(self) -> list[IntArray]:
        """Each distinct way in which a table tells the atoms apart."""
        sides = (side for layout in self.atoms.layouts.values() for side in layout.sides)
        return list({side.tobytes(): side for side in sides if side.min() < side.max()}.values())

    def protect_all(self) -> None:
        """Rounding one cell can leave another set of few people exposed, so it goes on until nothing changes."""
        has_changed = self._has_few
        while has_changed:
            has_changed = False
            for unknowns in list(self._exposed()):
                has_changed |= self._protect(unknowns)

    def _exposed(self) -> Iterator[IntArray]:
        """Yield the unknowns of each hidden cell, and of each set of few people, whose total the exact cells give."""
        exact_lu = np.where(self._cost_f[self._cell_lu] > 0, self._cell_lu, -1)
        starts_du = np.random.default_rng(0).normal(size=(_DRIFTS, len(self._free_u))) * self._free_u
        drift_du = np.array([drift(exact_lu, start_u) for start_u in starts_du])
        listing_n, unknown_n = np.nonzero(self._hidden_f[self._cell_lu])
        still_f = _are_still(drift_du[:, unknown_n], self._cell_lu[listing_n, unknown_n], len(self._hidden_f))
        yield from (self._members[f] for f in np.flatnonzero(still_f & self._hidden_f))
        for unknown_ak in {one.amounts: self._unknowns(one) for one in self.listings}.values():
            drift_dk = drift_du[:, unknown_ak].sum(axis=1)
            for set_k in self._partitions(np.concatenate(exact_lu[:, unknown_ak]), drift_dk):
                for atom_n in self._few_and_still(set_k, drift_dk):
                    yield unknown_ak[:, atom_n][self._free_u[unknown_ak[:, atom_n]]]

    def _partitions(self, exact_lk: IntArray, drift_dk: FloatArray) -> Iterator[IntArray]:
        """Yield ways to put the atoms in sets.

        Those of a set agree on a few groups, parts or conditions; or are in the same exact cells, and so of one kind;
        or are of small kinds that drift equally far, as two do if only their sum is known.
        """
        size = drift_dk.shape[1]
        some = (chosen for count in range(1, _MOST_SIDES + 1) for chosen in combinations(self._sides, count))
        yield from (combine(chosen, size)[0] for chosen in islice(some, _MOST_CHOICES))
        kind_k, first_s = combine(list(exact_lk), size)
        yield kind_k
        few_s = self.atoms.people(kind_k, len(first_s)) < self._hide_below
        far_ds = np.array([abs(sums_by(kind_k, drift_k)) // _STILL for drift_k in drift_dk], np.intp)
        yield combine(list(far_ds * few_s), len(first_s))[0][kind_k]

    def _few_and_still(self, set_k: IntArray, drift_dk: FloatArray) -> list[IntArray]:
        """Return the atoms of each set of few people whose total does not drift."""
        still_s = _are_still(drift_dk, set_k, set_k.max() + 1)
        if not still_s.any():
            return []
        atom_n = np.flatnonzero((still_s & (self.atoms.people(set_k, len(still_s)) < self._hide_below))[set_k])
        atom_n = atom_n[np.argsort(set_k[atom_n], kind="stable")]
        return np.split(atom_n, np.flatnonzero(np.diff(set_k[atom_n])) + 1)

    def _protect(self, unknowns: IntArray) -> bool:
        """Make the cheapest move out of these unknowns unseen. Return whether that took any rounding."""
        moves = [self._cheapest_move(unknown, unknowns) for unknown in unknowns[: self._hide_below]]
        changed_n = min(moves, key=lambda changed_n: self._cost_f[changed_n].sum(), default=unknowns)
        if not 0 < self._cost_f[changed_n].sum() < NEVER_ROUNDED:
            return False
        for f in compress(changed_n, self._cost_f[changed_n]):
            self._cells[f].is_rounded = True
        self._cost_f[changed_n] = 0
        return True

    def _cheapest_move(self, unknown: int, own: IntArray) -> IntArray:
        """Return the cells that change. A partner shares a cell, or is another amount of the same people, or none."""
        cell_l = self._cell_lu[:, unknown]
        size = len(self.atoms.people_k)
        other_amounts = np.arange(unknown % size, len(self._free_u) - 1, size)
        near = [self._members[f][:_MOST_TRIED] for f in cell_l[cell_l >= 0]]
        partner_n = np.setdiff1d(np.concatenate([other_amounts, *near]), own)
        cell_ln = self._cell_lu[:, [*partner_n[self._free_u[partner_n]], -1]]
        differs_ln = cell_ln != cell_l[:, None]
        best = ((self._cost_f[cell_ln] + self._cost_f[cell_l, None]) * differs_ln).sum(axis=0).argmin()
        return np.concatenate([cell_l[differs_ln[:, best]], cell_ln[differs_ln[:, best], best]])


def drift(cell_lu: IntArray, start_u: FloatArray) -> FloatArray:
    """Return the change that is nearest to `start_u` and leaves each cell's total as it was, by conjugate gradients.

    Each row of `cell_lu` puts the unknowns in cells, or with −1 in none. SciPy's solvers take longer to import than
    this takes to run.
    """
    listing_n, unknown_n = np.nonzero(cell_lu >= 0)
    cell_n = cell_lu[listing_n, unknown_n]
    size_f = np.bincount(cell_n).clip(min=1)
    drift_u, step_u, before = start_u, np.zeros(len(start_u)), np.inf
    while True:
        total_f = sums_by(cell_n, drift_u[unknown_n])
        unsettled = total_f @ (total_f / size_f)
        if unsettled <= _SETTLED**2 * len(size_f):
            return drift_u
        step_u = sums_by(unknown_n, (total_f / size_f)[cell_n], len(start_u)) + step_u * unsettled / before
        drift_u, before = drift_u - step_u * unsettled / (step_u @ step_u), unsettled


def _are_still(drift_dn: FloatArray, set_n: IntArray, sets: int) -> BoolArray:
    return np.logical_and.reduce([abs(sums_by(set_n, drift_n, sets)) < _STILL for drift_n in drift_dn])


def _cells_of(listing: Listing, atoms: Atoms, numbers: Mapping[Figures, int]) -> IntArray:
    """Return the number of the listing's cell that each atom is in, or −1."""
    own = atoms.layouts[listing.whole]
    names = {name: coded for one in _scopes_of(listing) for name, coded in atoms.layouts[one].names.items()}
    axes = [names[name] for name in listing.dimensions]
    kind_k, first_n = combine([axis.code_c for axis in axes], len(own.counted_c))
    columns = [np.array([*axis.values, None], object)[axis.code_c[first_n]] for axis in axes]
    cells = map(listing.cells.get, zip(*columns) if columns else [()])
    return np.where(own.counted_c, np.array([numbers[cell] if cell else -1 for cell in cells])[kind_k], -1)
