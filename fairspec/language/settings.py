"""The blocks of a policy as pydantic models."""

from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from fairspec.core import limits
from fairspec.core.text import fold
from fairspec.language import entries, times
from fairspec.language.conditions import Argmax, Chain, Condition
from fairspec.language.schema import Block, Days, Flag, Name, Names, Share, Texts
from fairspec.language.values import (
    choice,
    column_map,
    columns_by,
    number,
    one_or_more,
    whole,
    word,
)
from fairspec.language.words import Word


@dataclass(frozen=True)
class Join:
    """A left join. Each of `keys` is a column on the left, and the column of `table` that it must equal."""

    table: Word
    keys: tuple[tuple[Word, Word], ...]


def _joins(value: object) -> tuple[Join, ...]:
    if not isinstance(value, dict):
        raise ValueError('expected each table with its key, such as { "outcomes.csv" = loan }')
    joins = []
    for table, key in value.items():
        keys = column_map(key) if isinstance(key, dict) and key else {name: name for name in one_or_more(key)}
        joins.append(Join(word(table), tuple(keys.items())))
    return tuple(joins)


class _Predictor(Block):
    prediction: Annotated[Word | Chain | Argmax | None, PlainValidator(entries.prediction)] = None
    scores: Annotated[Word | dict[Word, Word] | None, PlainValidator(columns_by("{label}", "high"))] = None

    @model_validator(mode="after")
    def _has_scores_for_argmax(self) -> Self:
        if isinstance(self.prediction, Argmax) and self.scores is None:
            raise ValueError("`argmax(scores)` needs `scores` to name the columns")
        return self


class Candidate(_Predictor):
    """Another model's output, in other columns of the same data."""

    @model_validator(mode="after")
    def _decides(self) -> Self:
        if self.prediction is None and self.scores is None:
            raise ValueError("a candidate needs `scores` or `prediction`")
        return self


class Data(_Predictor):
    connection: Annotated[Word | None, PlainValidator(entries.connection)] = None
    path: Name | None = None
    table: Name | None = None
    join: Annotated[tuple[Join, ...], PlainValidator(_joins)] = ()
    where: Annotated[Condition | None, PlainValidator(entries.condition)] = None
    sheet: Name | None = None
    decimal: Annotated[str | None, PlainValidator(entries.decimal)] = None
    outcome: Annotated[Word | Chain | None, PlainValidator(entries.outcome)] = None
    id: Name | None = None
    weight: Name | None = None
    count: Annotated[Word | dict[Word, Word] | None, PlainValidator(entries.count)] = None
    total: Name | None = None
    label: Name | None = None
    outcome_total: Name | None = None
    prediction_total: Name | None = None
    columns: Names | None = None
    time: Name | None = None
    zone: Annotated[str, PlainValidator(times.zone)] = "UTC"
    time_format: Annotated[str | None, PlainValidator(times.time_format)] = None
    outcome_delay: Days | None = None
    accept: Annotated[tuple[Word, ...], PlainValidator(entries.guards)] = ()
    unconfirmed: Names = ()
    """What `init` guessed. No rule passes until someone has deleted this."""

    @property
    def is_totals(self) -> bool:
        return self.label is not None

    @property
    def connection_variable(self) -> str | None:
        """The environment variable that holds the connection's address."""
        return self.connection and f"FAIRSPEC_CONNECTION_{self.connection.upper()}"

    @model_validator(mode="after")
    def _has_what_each_key_needs(self) -> Self:
        if self.connection and not (self.table or self.path):
            raise ValueError("`connection` needs a `table`, or the `path` of a file in an object store")
        if self.outcome_delay and self.time is None:
            raise ValueError("`outcome_delay` needs `time`, the column that dates each row")
        return self

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        totals = {"label", "outcome_total", "prediction_total"}
        if totals & self.model_fields_set:
            if missing := sorted(totals - self.model_fields_set):
                raise ValueError(f"totals need `{missing[0]}` too")
            of_rows = {"outcome", "prediction", "scores", "id", "weight", "count", "total"}
            if mixed := sorted(self.model_fields_set & of_rows):
                raise ValueError(f"totals have no `{mixed[0]}`")
        if isinstance(self.count, dict):
            if mixed := sorted(self.model_fields_set & {"prediction", "scores"}):
                raise ValueError(f"a `count` for each label gives the decisions, so it goes with no `{mixed[0]}`")
            if len(self.count) == 1 and self.total is None:
                raise ValueError("a `count` for one label needs `total`, the column that counts everyone")
        elif self.total is not None:
            raise ValueError("`total` goes with a `count` for each label, such as `count = { hired = selected }`")
        if self.columns == ():
            raise ValueError("`columns` is empty; leave it out for a file with a header")
        return self


class _Values(Block):
    values: Names | None = None
    unknown: Names = ()

    @model_validator(mode="after")
    def _lists_a_value_once(self) -> Self:
        if both := set(map(fold, self.values or ())) & set(map(fold, self.unknown)):
            raise ValueError(f"`{min(both)}` is in both `values` and `unknown`")
        return self


class ColumnTerms(_Values):
    sum: Names = ()
    """The data's columns that add up to this one, which the data itself lacks."""
    blank_means: Annotated[Fraction | None, PlainValidator(number)] = None
    """The number that an empty cell stands for, wherever a rule reads the column as a number."""

    @model_validator(mode="after")
    def _is_a_sum_or_is_read(self) -> Self:
        if "sum" in self.model_fields_set:
            if len(self.sum) < 2:
                raise ValueError("a `sum` has two columns or more; for one, write `column = NAME`")
            if mixed := sorted(self.model_fields_set - {"sum"}):
                raise ValueError(f"a column has `sum` or `{mixed[0]}`, not both")
        return self


class ColumnEntry(ColumnTerms):
    column: Name | None = None
    """The data's name for a column that rules call otherwise; `blank` leaves it to the importer."""


class Group(_Values):
    column: Name
    bins: Annotated[tuple[Fraction, ...], PlainValidator(entries.bins)] = ()
    quantiles: Annotated[int | None, PlainValidator(whole(2, limits.LABELS))] = None
    reference: Name | None = None
    recode: Annotated[dict[Word, Condition], PlainValidator(entries.recode)] = Field(default_factory=dict)
    """The value of the first condition that holds; otherwise the column's own."""
    probabilities: Annotated[Word | dict[Word, Word] | None, PlainValidator(columns_by("{value}", "white"))] = None
    known: Name | None = None
    estimator: Annotated[Literal["weighted", "regression"] | None, PlainValidator(choice("weighted", "regression"))] = (
        None
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.bins and self.values is not None:
            raise ValueError("a group has `bins` or `values`, not both")
        if self.quantiles and (mixed := sorted(self.model_fields_set & {"bins", "values", "recode", "probabilities"})):
            raise ValueError(f"a group has `quantiles` or `{mixed[0]}`, not both")
        if self.probabilities is None:
            if extra := sorted(self.model_fields_set & {"known", "estimator"}):
                raise ValueError(f"`{extra[0]}` goes with `probabilities`")
        elif mixed := sorted(self.model_fields_set & {"bins", "recode"}):
            raise ValueError(f"a group has `probabilities` or `{mixed[0]}`, not both")
        return self

    @property
    def declared_values(self) -> tuple[str, ...] | None:
        """Every value that the group can have, if the policy says."""
        if self.quantiles:
            return self.band_names
        if self.bins:
            return (*self.bin_names, *self.recode)
        if self.values is None and isinstance(self.probabilities, dict):
            return tuple(self.probabilities)
        return None if self.values is None else (*self.values, *self.recode)

    @property
    def band_names(self) -> tuple[str, ...]:
        """The bands of equal size that `quantiles` gives, the lowest first."""
        return tuple(f"Q{band + 1}" for band in range(self.quantiles or 0))

    @property
    def bin_names(self) -> tuple[str, ...]:
        edges = [repr(float(edge)).removesuffix(".0") for edge in self.bins]
        return (f"<{edges[0]}", *map("-".join, pairwise(edges)), f"{edges[-1]}+") if edges else ()


class Evidence(Block):
    min_size: Annotated[int, PlainValidator(whole(1, 10**9))] = 10
    confidence: Annotated[Fraction | None, PlainValidator(entries.confidence)] = None
    max_unknown: Share | None = None
    exclude_below: Share = Fraction(0)
    sequential: Flag = False
    max_age: Days | None = None
    hide_below: Annotated[int, PlainValidator(whole(0, 10**9))] = 5
    census: Flag = False
    """Whether the data is everyone, and not a sample of them."""

    @model_validator(mode="after")
    def _has_sampling_error_to_judge(self) -> Self:
        if self.census and (self.confidence or self.sequential):
            key = "confidence" if self.confidence else "sequential"
            raise ValueError(f"a `census` has no sampling error, so it goes with no `{key}`")
        return self


class RepairSettings(Block):
    margin: Annotated[Fraction | Literal["auto"], PlainValidator(entries.margin)] = "auto"
    folds: Annotated[int, PlainValidator(entries.folds)] = 3
    seed: Annotated[int, PlainValidator(whole(0, 2**53))] = 0
    backend: Name = Word("highs")
    min_utility: Annotated[Fraction | None, PlainValidator(number)] = None
    sees: Names | None = None
    chance: Flag | None = None
    calibration: Annotated[Literal["auto", "none"], PlainValidator(choice("auto", "none"))] = "auto"
    method: Annotated[Word, PlainValidator(entries.method)] = Field(
        default_factory=lambda others: Word("tilting" if others.get("sees") is None else "points")
    )
    """`model_fields_set` holds it only if the policy names it."""
    arguments: Annotated[dict[str, Any], PlainValidator(entries.no_arguments)] = Field(default_factory=dict)
    """The method's, as plain values."""
    rising: Names = ()
    falling: Names = ()
    reasons: Names = ()
    """The columns that hold the model's own reason codes."""
    wording: Texts = Field(default_factory=dict)
    """What to tell a person for whom one of `sees`, or `scores`, is a reason."""

    @model_validator(mode="after")
    def _names_only_what_it_sees(self) -> Self:
        seen = set(map(fold, self.sees or ()))
        worded = [name for name in self.wording if name != "scores"]
        for key, names in (("rising", self.rising), ("falling", self.falling), ("wording", worded)):
            if unseen := [name for name in names if fold(name) not in seen]:
                raise ValueError(f"`{unseen[0]}` is in `{key}`, so it must be in `sees` too")
        if both := set(map(fold, self.rising)) & set(map(fold, self.falling)):
            raise ValueError(f"`{min(both)}` is in both `rising` and `falling`")
        return self


FavourableShare = Fraction | Literal["current", "any"]


class AlternativesSettings(Block):
    favourable_share: Annotated[FavourableShare, PlainValidator(entries.favourable_share)] = "current"


class WaiverLimits(Block):
    max_days: Days | None = None
    owners: Names | None = None


class WaiverTerms(Block):
    across: Annotated[tuple[Word, ...], PlainValidator(entries.grouping)] = ()
    limit: Annotated[Fraction | None, PlainValidator(number)] = None
    exclude_below: Share | None = None
    max_unknown: Share | None = None
    applies: Flag = True
    until: Annotated[date, PlainValidator(times.day)]
    owner: Name
    reason: Name

    @property
    def evidence(self) -> dict[str, Fraction]:
        """The keys of its rule's `evidence` that it replaces."""
        shares = {"exclude_below": self.exclude_below, "max_unknown": self.max_unknown}
        return {key: share for key, share in shares.items() if share is not None}

    @model_validator(mode="after")
    def _waives_something(self) -> Self:
        if self.applies and self.limit is None and not self.evidence:
            raise ValueError("a waiver needs `limit`, `exclude_below`, `max_unknown` or `applies = false`")
        if not self.applies and (extra := sorted(self.model_fields_set & {"limit", *self.evidence})):
            raise ValueError(f"a rule that does not apply has no `{extra[0]}`")
        return self
