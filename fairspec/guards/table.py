"""Every guard. `accept` and the editor read this table, and tests/audit/test_guards.py holds docs/guards.md to it."""

from fairspec.guards.concerns import Effect, Guard

GUARDS: dict[str, Guard] = {}
"""By name, in the order of the manual."""


def _guard(name: str, effect: Effect, *, test: str, hint: str, acceptable: bool = True) -> Guard:
    GUARDS[name] = Guard(name, effect, test, hint, acceptable)
    return GUARDS[name]


# The values in a column.

ABSENT_VALUE = _guard(
    "absent-value",
    Effect.REFUSED,
    test="A condition names a value that is nowhere in its column, as in `status == denied` where the data has `deny`.",
    hint="correct the spelling, or list the value in `column NAME { values = [...] }`",
)
MISSING_MARKER = _guard(
    "missing-marker",
    Effect.REFUSED,
    test="A group, a label or a condition meets text that other programs write for a blank, such as `NA` or `NULL`.",
    hint="list it in `column NAME { unknown = [...] }`, which makes it a blank",
)
MISSING_CODE = _guard(
    "missing-code",
    Effect.REFUSED,
    test="A column of numbers holds a code such as 999 or -9, and no ordinary value is of that size or sign.",
    hint="list it in `column NAME { unknown = [...] }`, which makes it a blank",
)
NEAR_TWINS = _guard(
    "near-twins",
    Effect.REFUSED,
    test="Two values differ only in punctuation, spacing or accents, or are two ways to write yes, as `Y` and `1` are.",
    hint="spell them alike, or list both in `column NAME { values = [...] }`",
)
SCORES_AS_LABELS = _guard(
    "scores-as-labels",
    Effect.REFUSED,
    test="A column of labels holds fractions, or the predictions are many whole numbers that no outcome has.",
    hint="cut the score, as in `yes if score >= 0.5 else no`, or list the labels in `column NAME { values = [...] }`",
    acceptable=False,
)
VOCABULARIES = _guard(
    "vocabularies",
    Effect.REFUSED,
    test="A rule compares predictions with outcomes, and the two columns use different labels.",
    hint="match them with a chain, such as `prediction = high if decision == approve else low`",
    acceptable=False,
)

# The table and its columns.

TOTALS_ROW = _guard(
    "totals-row",
    Effect.REFUSED,
    test="A group or a label is a total: it is called one, or its counts are the sums of the other groups' counts.",
    hint="delete the row, or list the value in the group's `values`",
    acceptable=False,
)
UNDECLARED_COUNT = _guard(
    "undeclared-count",
    Effect.REFUSED,
    test="The data is a table of counts that is read as one row for each person: it has one row for each combination "
    "of its categories, beside a column of whole numbers that the policy does not read.",
    hint="name that column as `count` in `data`",
)
UNCONFIRMED = _guard(
    "unconfirmed",
    Effect.UNDECIDED,
    test="`fairspec init` guessed which columns to audit, and nobody has confirmed its guess.",
    hint="check each line that is marked as a guess, then delete `unconfirmed` from `data`",
    acceptable=False,
)

# The decisions and the outcomes.

ONE_DECISION = _guard(
    "one-decision",
    Effect.UNDECIDED,
    test="Everyone has the same decision or value, or everyone within each stratum has, so no group could differ.",
    hint="check `prediction` and the rule's conditions",
)
ONE_SIDED = _guard(
    "one-sided",
    Effect.UNDECIDED,
    test="A threshold is on another scale than its column, as in `score >= 0.5` for a score from 0 to 100.",
    hint="write the threshold on the column's own scale",
)
OPEN_ELSE = _guard(
    "open-else",
    Effect.UNDECIDED,
    test="Several different values are counted as one decision without being named. For example, "
    "`no if status == denied else yes` counts both `approved` and `declined` as `yes`.",
    hint="list the column's values in `column NAME { values = [...] }`",
)
ADVERSE_FAVOURABLE = _guard(
    "adverse-favourable",
    Effect.UNDECIDED,
    test="The policy's own words call the `favourable` decision a refusal, as in `prediction = denied` with "
    "`favourable = 1`.",
    hint="name the decision that a person would want",
)
UNPAIRED = _guard(
    "unpaired",
    Effect.UNDECIDED,
    test="Under `paired by`, most rows of some group share their case with no other group.",
    hint="name the column that says which rows are one case",
)
SKIPPED_STAGE = _guard(
    "skipped-stage",
    Effect.UNDECIDED,
    test="Somebody passes the last stage without having passed an earlier one, so the funnel leaves them out.",
    hint="check the order of the `stages`, and each one's condition",
)
TOTAL_AS_LABEL = _guard(
    "total-as-label",
    Effect.UNDECIDED,
    test="A `count` map gives a label to a column that counts everyone, so the selected are counted twice.",
    hint="name that column as `total` in `data`",
)
SELECTIVE_OUTCOMES = _guard(
    "selective-outcomes",
    Effect.UNDECIDED,
    test="An outcome can be observed under only one decision: for example, no rejected applicant ever repaid. "
    "Or the outcome and the prediction are the same column.",
    hint="audit a sample whose outcomes are known whatever was decided, or use a rule that needs no outcomes",
)
MISSING_DECISIONS = _guard(
    "missing-decisions",
    Effect.UNDECIDED,
    test="Leaving out the blank decisions, or the blank results of a stage, removes clearly different "
    "shares of the groups.",
    hint="count a blank as a refusal, as in `yes if answer != blank and answer == invite else no`",
)
MISSING_OUTCOMES = _guard(
    "missing-outcomes",
    Effect.UNDECIDED,
    test="Leaving out the blank outcomes removes clearly different shares of the groups.",
    hint="judge only the rows that are old enough to have an outcome, with `outcome_delay` in `data`",
)

# The groups.

FILTERED_GROUP = _guard(
    "filtered-group",
    Effect.UNDECIDED,
    test="A condition on another column leaves out a whole group. Under `max_age`, one group's rows have stopped.",
    hint="loosen the condition, or leave the group out by name, as in `where race != other`",
)
UNKNOWN_DECISIONS = _guard(
    "unknown-decisions",
    Effect.UNDECIDED,
    test="The people of unknown group, though within `max_unknown`, have clearly different decisions from the rest, "
    "by enough to make a rule on selection fail if they came mostly from one group.",
    hint="find out why their group is missing, as when it is recorded only for those who were accepted",
)
SAME_GROUPS = _guard(
    "same-groups",
    Effect.UNDECIDED,
    test="Two audited groups are read alike from one column, as when `group sex { column = race }` was copied.",
    hint="give each group its own `column`",
)
PAY_REFERENCE = _guard(
    "pay-reference",
    Effect.REFUSED,
    test="A policy words its ratios as pay gaps, as the EU pack does, and has women as the `reference`.",
    hint="make men the `reference`, because a gender pay gap is a percentage of men's pay",
)
KNOWN_SAMPLE = _guard(
    "known-sample",
    Effect.UNDECIDED,
    test="The people whose group is `known` are not a random sample, or their groups are copied from the "
    "probabilities.",
    hint="take the known groups from a random sample of everyone, or drop `known`",
)
STRATA_DISAGREE = _guard(
    "strata-disagree",
    Effect.UNDECIDED,
    test="A rule with `given` passes when its strata are pooled, though one stratum alone is clearly past the limit.",
    hint="judge each stratum on its own, with `per` in place of `given`",
)

COPIED_RESULT = _guard(
    "copied-result",
    Effect.UNDECIDED,
    test="The controls after `adjusting for` all but fix the decision or the amount, so no gap could be left.",
    hint="drop the control that follows from the result, such as a price tier when the price is audited",
)

# The limit and the amounts.

OTHER_SIDE = _guard(
    "other-side",
    Effect.UNDECIDED,
    test="A limit may bound the harmless side: it caps the `favourable` decision, or the reference group would itself "
    "miss a ratio's limit against some group, or a worse model meets it more easily, as in `tpr <= 80%`.",
    hint="say which side does harm, with `below reference` or `above reference`",
)
IDLE_LIMIT = _guard(
    "idle-limit",
    Effect.UNDECIDED,
    test="Almost any value meets the limit, as in `selection_gap <= 1`, `impact_ratio >= 0.8%` or `smd <= 30`.",
    hint="correct the per cent sign; a limit that is meant can be written the other way, as `100%` or `0.008`",
    acceptable=False,
)
OUTLIERS = _guard(
    "outliers",
    Effect.UNDECIDED,
    test="A rule on a mean passes, and fails without a few far values, or without one value that stands apart from "
    "the rest, such as a price of 0 for everyone who was refused.",
    hint="leave those values out with `where`",
)
HEAVY_WEIGHTS = _guard(
    "heavy-weights",
    Effect.WIDER,
    test="A few people have very large weights, so the sample may have missed others like them.",
    hint="trim the weights, or collect more people",
)

# Repairs.

SEEN_OUTCOME = _guard(
    "seen-outcome",
    Effect.REFUSED,
    test="A column in a repair's `sees` gives the outcome away, so it can hardly be known when the decision is made.",
    hint="take the column out of `sees`",
)
FITTED_ROWS = _guard(
    "fitted-rows",
    Effect.UNDECIDED,
    test="A repair is checked on the rows that it was fitted on, which cannot show that it holds for new people.",
    hint="check it on other rows",
    acceptable=False,
)
OTHER_SCORES = _guard(
    "other-scores",
    Effect.REFUSED,
    test="A repair is given scores that are unlike those it was fitted on, as from another model or on another scale.",
    hint="a repair holds only for its own model's scores, so fit it again",
)
OTHER_INPUTS = _guard(
    "other-inputs",
    Effect.REFUSED,
    test="A column that a repair sees has been recoded, left empty or given in other units since the fit.",
    hint="use the same codes and units, or fit again",
)
SHARED_IDS = _guard(
    "shared-ids",
    Effect.REFUSED,
    test="A spreadsheet has rounded long ids, as in `1.23457E+15`, so many people would share one random draw.",
    hint="export the ids as text",
)

ACCEPTABLE = tuple(name for name, guard in GUARDS.items() if guard.acceptable)
"""The names that `data { accept = [...] }` takes."""
