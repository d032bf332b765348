"""scikit-learn's arrays and frames -> the named columns that a policy reads."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from scipy import sparse

from fairspec.core.text import fold
from fairspec.data.binder import names_in
from fairspec.diagnostics import error, listing
from fairspec.language.policy import Policy


def refuse_misaligned(X: Any, **others: Any) -> None:
    """scikit-learn pairs rows by position, and pandas by index. Where those differ, neither can be assumed."""
    for name, other in others.items():
        if other is not None and _length(other) != _length(X):
            raise error("misaligned", f"`X` has {_length(X):,} rows, and `{name}` has {_length(other):,}")
        own, theirs = _index(X), _index(other)
        if own is not None and theirs is not None and not own.equals(theirs) and own.isin(theirs).all():
            hint = f"pass `{name}.loc[X.index]` to pair them by index, or `{name}.to_numpy()` to pair them by position"
            raise error("misaligned", f"`X` and `{name}` have the same index in different orders", hint=hint)


def _index(source: Any) -> Any:
    is_pandas = nw.dependencies.is_pandas_dataframe(source) or nw.dependencies.is_pandas_series(source)
    return source.index if is_pandas else None


def _length(source: Any) -> int:
    return source.shape[0] if hasattr(source, "shape") else len(np.asarray(source, object))


def read_columns(policy: Policy, X: Any, sensitive_features: Any) -> dict[str, pa.Array]:
    """An unnamed `X` has the columns x0, x1, …, and unnamed `sensitive_features` are in the policy's order."""
    audited = [group.column for group in policy.groups.values()]
    for rule in policy.rules:
        audited += [*names_in(rule.where), *(name for name in rule.given if not policy.group(name))]
    audited += names_in(policy.data and policy.data.weight)
    audited = list({fold(name): name for name in audited}.values())

    def wanted(header: Sequence[str]) -> set[str]:
        names: list[str] = [*audited, *policy.groups, *policy.columns, *(policy.repair.sees or ())]
        for rule in policy.rules:
            names += [per.name for per in rule.splits if per.kind == "column"]
            names += [control.column for control in rule.adjusting]
            names += filter(None, [rule.paired_by, rule.criterion.needs.column])
        names += [*names_in(policy.data.time), *names_in(policy.data.where)] if policy.data else []
        return {*map(fold, names), *(column for name in names for column in policy.columns_behind(name, header))}

    columns = _named(X, wanted, _numbered)
    if sensitive_features is not None:
        given = _named(sensitive_features, wanted, lambda width: _in_order(audited, width))
        columns = {name: column for name, column in columns.items() if fold(name) not in map(fold, given)} | given
    return columns


def _numbered(width: int) -> list[str]:
    return [f"x{at}" for at in range(width)]


def header_of(X: Any) -> list[str]:
    """An `X` that is no table, such as a list of texts, has no columns."""
    if nw.dependencies.is_into_dataframe(X) and any(isinstance(name, str) for name in nw.from_native(X).columns):
        return list(map(str, nw.from_native(X).columns))
    shape = X.shape if hasattr(X, "shape") else np.asarray(X, object).shape
    return _numbered(shape[1]) if len(shape) == 2 else []


def shuffled(X: Any, at: int) -> Any:
    """Return `X` with the values of one column dealt to other rows."""
    order_i = np.random.default_rng(0).permutation(_length(X))
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return frame.with_columns(frame.get_column(frame.columns[at])[order_i]).to_native()
    array: Any = X.tolil(copy=True) if sparse.issparse(X) else np.array(X)
    array[:, [at]] = array[order_i][:, [at]]
    return array.asformat(X.format) if sparse.issparse(X) else array


def _in_order(names: Sequence[str], width: int) -> Sequence[str]:
    if width != len(names):
        message = f"`sensitive_features` has {width} unnamed columns, and the policy reads {listing(names)}"
        raise error("unknown-column", message, hint="pass a frame with those column names")
    return names


def _named(
    source: Any, wanted: Callable[[Sequence[str]], set[str]], names_for: Callable[[int], Sequence[str]]
) -> dict[str, pa.Array]:
    """Return the wanted columns of a frame, a series or an array."""
    if nw.dependencies.is_into_dataframe(source):
        frame = nw.from_native(source, eager_only=True)
        if any(isinstance(name, str) for name in frame.columns):
            kept = wanted(list(map(str, frame.columns)))
            return {str(name): frame[name].to_arrow() for name in frame.columns if fold(str(name)) in kept}
    array = source.tocsc() if sparse.issparse(source) else np.asarray(source)
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    kept = wanted(header := names_for(array.shape[1]))
    columns: dict[str, Any] = {str(name): array[:, at] for at, name in enumerate(header) if fold(name) in kept}
    return {
        name: pa.array(c.toarray().ravel() if sparse.issparse(c) else c, from_pandas=True)
        for name, c in columns.items()
    }


def content_ids(X: Any) -> tuple[list[int], float]:
    """Hash each row, and return the chance that two rows are alike too.

    Copies of one row are numbered, so that they do not all share one draw.
    """
    seen: Counter[bytes] = Counter()
    ids = []
    for content in _contents(X):
        seen[content] += 1
        ids.append(int.from_bytes(hashlib.blake2b(content + b"%d" % seen[content], digest_size=7).digest()))
    return ids, sum(count * (count - 1) for count in seen.values()) / max(1, len(ids)) ** 2


def _contents(X: Any) -> Iterator[bytes]:
    if sparse.issparse(X):
        rows = X.tolil()
        return (repr(row).encode() for row in zip(rows.rows, rows.data))
    array = np.asarray(X)
    if array.dtype.kind in "biuf":
        return (row.tobytes() for row in array.astype(float))
    return (repr(row).encode() for row in array.tolist())
