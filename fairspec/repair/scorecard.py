"""How a repair decides, in a form that a reader can follow by hand: cut-offs, or a table of points.

Axes: j is an input, b one of its bins, y a label's score and z a decision.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.core.wording import named, percent
from fairspec.diagnostics import listing
from fairspec.documents.model import Block, Column, Facts, Mark, Paragraph, Plot, Section, Table
from fairspec.repair.calibration import LEAST_SCORE
from fairspec.repair.cut_offs import DIGITS, CutOff, ScoreAxis, steps
from fairspec.repair.file import RepairFile


def how_it_decides(file: RepairFile) -> Iterator[Section]:
    axis = ScoreAxis.of(file)
    if axis and (found := steps(axis)):
        yield Section("The cut-offs" if file.inputs else "The cut-off", list(_cut_offs(axis, found)), anchor="cut-offs")
    elif (arrays := file.decider.restored.scorecard()) is not None:
        blocks = _one_total(axis, arrays) if axis else _a_total_for_each_label(file, arrays)
        yield Section("The points", list(blocks), anchor="points", appendix=True)


def cut_off_sentence(file: RepairFile) -> str | None:
    """Return the whole repair in one sentence, if it is one cut-off for everyone."""
    axis = None if file.inputs else ScoreAxis.of(file)
    found = steps(axis) if axis else None
    if not (axis and found) or sorted(step.chance for step in found[0]) != [0, 1]:
        return None
    above, below = (axis.label, axis.other) if found[0][1].chance else (axis.other, axis.label)
    return (
        f"It is one cut-off for everyone: {named(above)} if {named(axis.column)} is {found[0][1].start} or more, "
        f"and otherwise {named(below)}."
    )


def remarks(file: RepairFile) -> Iterator[str]:
    """Yield what a reader would not expect of a repair's calibration or its points."""
    axis = ScoreAxis.of(file)
    if axis and file.calibration and not file.scale:
        (scored,) = (label for label, column in file.scores.items() if column == axis.column)
        inputs = file.scorer(axis.raw(np.array([0.1, 0.9])), np.zeros((len(file.inputs), 2), np.intp))
        low, high = inputs.score_yi[file.labels.index(scored)]
        if high < low:
            yield (
                f"The scores seem to be reversed: people with a higher {named(axis.column)} less often have the "
                f"outcome {named(scored)}. The repair corrects for that, but check which label `scores` names."
            )
    if idle := idle_inputs(file):
        yield f"Every value of {listing(idle)} gets the same points, so no value changes a decision or is a reason."


def idle_inputs(file: RepairFile) -> list[str]:
    """Return the inputs whose values all get the same points."""
    lines = zip(file.seen, file.decider.restored.scorecard() or ())
    return [seen.name for seen, points_bz in lines if not np.ptp(points_bz[: seen.rising or None], axis=0).any()]


def _cut_offs(axis: ScoreAxis, found: Sequence[Sequence[CutOff]]) -> Iterator[Block]:
    seen = axis.file.seen
    rows = [
        [group, _range(step.start, end), _outcome(axis, step.chance)]
        for group, own in zip(seen[0].bins if seen else [""], found)
        for step, end in zip(own, [*(step.start for step in own[1:]), None])
    ]
    note = f"The scores are the model's own. Each cut-off is rounded up to {DIGITS} digits."
    yield Table("", [seen[0].name if seen else "", axis.column, "Decision"], rows, note)


def _range(start: str | None, end: str | None) -> str:
    if start and end:
        return f"{start} to under {end}"
    return f"{start} or more" if start else f"under {end}" if end else "any"


def _outcome(axis: ScoreAxis, chance: float) -> str:
    if 0 < chance < 1:
        return f"{named(axis.label)} with a chance of {percent(chance)}"
    return named(axis.label if chance else axis.other)


def _one_total(axis: ScoreAxis, arrays: Sequence[FloatArray]) -> Iterator[Block]:
    """With two labels, one label's points less the other's are all that matters."""
    file, z = axis.file, axis.file.labels.index(axis.label)
    *points_jb, score_y, (base,) = (lines_bz[:, z] - lines_bz[:, 1 - z] for lines_bz in arrays)
    start, worth = base + score_y[1 - z], score_y[z] - score_y[1 - z]  # the other score is 1 less this one
    yield Paragraph(
        f"Add the points for the score to one line from each table. If the total is "
        f"{'0 or more' if z == 0 else 'above 0'} the decision is {named(axis.label)}, and otherwise "
        f"{named(axis.other)}. For each input, the average person has about 0 points."
    )
    yield from _formulas(file, [axis.label])
    yield Facts([("Points for the score", _sum([(worth, f"P({axis.label})"), (start, "")]))], code=True)
    if not (file.calibration and file.calibration.by_input):
        yield _score_table(axis, start, worth)
    for j in np.argsort([-np.ptp(points_b) for points_b in points_jb], kind="stable"):
        rows = [[line, _points(points)] for line, points in zip(file.seen[j].bins, points_jb[j])]
        plot = Plot([Mark(float(points)) for points in points_jb[j]], "number", bars=True)
        yield Table("", [file.seen[j].name, Column("Points")], rows, plot=plot)


def _score_table(axis: ScoreAxis, start: float, worth: float) -> Table:
    file = axis.file
    score_n = np.arange(1, 20) / 20
    if file.scale and file.profile:
        score_n = np.unique([float(f"{edge:.3g}") for edge in file.profile.edges[::2]])
    inputs = file.scorer(axis.raw(score_n), np.zeros((len(file.inputs), len(score_n)), np.intp))
    points_n = start + worth * inputs.score_yi[file.labels.index(axis.label)]
    rows = [[f"{score:g}", f"{points:+,.1f}"] for score, points in zip(score_n, points_n)]
    note = "For a score between two lines, use the formula unless both lines give the same decision."
    return Table("", [axis.column, Column("Points")], rows, note)


def _a_total_for_each_label(file: RepairFile, arrays: Sequence[FloatArray]) -> Iterator[Block]:
    *points_jbz, score_yz, base_1z = arrays
    yield Paragraph(
        "Each decision has a column of points. Add up each column: the starting points, each probability times its "
        "line, and one line from each other table. The highest total is the decision, and a tie goes to the first."
    )
    yield from _formulas(file, file.labels)
    columns = list(map(Column, file.labels))
    lines = ["Starting points", *(f"P({label}) times" for label in file.labels)]
    rows = [[line, *map(_points, points_z)] for line, points_z in zip(lines, np.vstack([base_1z, score_yz]))]
    yield Table("", ["The scores", *columns], rows)
    for seen, points_bz in zip(file.seen, points_jbz):
        rows = [[line, *map(_points, points_z)] for line, points_z in zip(seen.bins, points_bz)]
        yield Table("", [seen.name, *columns], rows)


def _points(points: float) -> str:
    return f"{points:+,.0f}" if points else "0"


def _formulas(file: RepairFile, labels: Sequence[str]) -> Iterator[Block]:
    """Yield the way from the model's scores to the probability of some labels, as a spreadsheet would write it."""
    calibration = file.calibration
    if calibration and calibration.by_input:
        yield Paragraph("Each probability P is calibrated within the person's group. `apply --calibrated` writes it.")
        return
    if calibration:
        yield Paragraph("The model's score is first calibrated: it becomes the probability P that the outcomes showed.")
        logit_yd, terms = calibration.terms[0][0], [*_features(file), ""]
        # Only differences between logits matter, so the first label's is taken as 0.
        first_d = logit_yd[file.labels.index(labels[0])]
        weights = [f"EXP({_sum(list(zip(row - first_d, terms)))})" if any(row - first_d) else "1" for row in logit_yd]
    else:
        weights = _scores(file)
    if len(labels) == 1:
        own = weights[file.labels.index(labels[0])]
        is_lone = not calibration and len(file.scores) == 1
        yield Facts([(f"P({labels[0]})", own if is_lone else f"{own} / ({' + '.join(weights)})")], code=True)
        return
    whole = " + ".join(f"W({label})" for label in labels)
    formulas = [(f"W({label})", weight) for label, weight in zip(labels, weights)]
    yield Facts([*formulas, *((f"P({label})", f"W({label}) / ({whole})") for label in labels)], code=True)


def _scores(file: RepairFile) -> list[str]:
    """Return each label's score. A lone column gives the other label what it leaves of 1."""
    return [file.scores.get(label) or f"(1 - {next(iter(file.scores.values()))})" for label in file.labels]


def _features(file: RepairFile) -> list[str]:
    if file.scale:
        (column,) = file.scores.values()
        return [f"ASINH(({_sum([(1, column), (-file.scale.centre, '')])}) / {file.scale.spread:.12g})"]
    return [f"LN(MAX({score}, {LEAST_SCORE:f}))" for score in _scores(file)]


def _sum(terms: Sequence[tuple[float, str]]) -> str:
    """Return "2.5 * x - 1" for factors and what they multiply."""
    text = ""
    for factor, term in terms:
        size = f"{abs(factor):.12g}"
        product = term if term and size == "1" else " * ".join(filter(None, [size, term]))
        text += f" {'-' if factor < 0 else '+'} {product}"
    return text.removeprefix(" + ") if text.startswith(" + ") else f"-{text.removeprefix(' - ')}"
