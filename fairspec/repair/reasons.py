"""The reasons for a decision, in words. Axes: r is a reason, j an input, m a column of reason codes and i the row.

The inputs that moved a decision are ranked, and the scores among them: by the decider, or else from its points. The
policy's `wording` and the model's own reason codes say why someone was refused, so a favourable decision gets neither.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.text import fold, tidy
from fairspec.data.names import MARKERS, meaning
from fairspec.diagnostics import error
from fairspec.methods.deciders import Inputs
from fairspec.repair.costs import Costs
from fairspec.repair.file import RepairFile

MOST_REASONS = 4  # as many as a notice of adverse action usually gives
NONE = -1
_SCORES = "scores"


def reason_code(value: object) -> str | None:
    """Return one of the model's codes as it is given out. A frame with blanks holds the code 12 as `12.0`."""
    if meaning(value) in ("", *MARKERS):
        return None
    return re.sub(r"^([0-9]+)\.0$", r"\1", tidy(str(value)))


@dataclass(frozen=True)
class Reasons:
    """`phrases` has each line of the table, by input from `start_j`, then `scores`, and then the policy's wordings.

    `worded_p` is the phrase that stands for each one in a refusal.
    """

    rank: Callable[[Inputs, IntArray], IntArray | None]
    phrases: list[str]
    start_j: IntArray
    worded_p: IntArray
    adverse_z: BoolArray

    @classmethod
    def of(cls, file: RepairFile) -> Self:
        decider, labels = file.decider.restored, len(file.labels)
        anyone = Inputs(np.full((labels, 1), 1 / labels), np.zeros((len(file.inputs), 1), np.intp))
        rank = decider.reasons if decider.reasons(anyone, np.zeros(1, np.intp)) is not None else Costs.of(file)
        if rank is None:
            message = f"a repair by the method `{file.method.name}` cannot say which inputs moved a decision"
            raise error("no-reasons", message, hint="fit a table of points, with `repair { sees = [...] }`")
        lines = [(one.name, f"{one.name}: {name}") for one in file.seen for name in one.bins]
        lines.append((_SCORES, _SCORES))
        wordings = list(dict.fromkeys(file.wording.values()))
        places = {fold(name): len(lines) + wordings.index(text) for name, text in file.wording.items()}
        return cls(
            rank,
            phrases=[*(line for _, line in lines), *wordings],
            start_j=np.cumsum([0, *(len(one.bins) for one in file.seen)]),
            worded_p=np.array([places.get(fold(name), p) for p, (name, _) in enumerate(lines)]),
            adverse_z=np.array([label not in file.summary.get("favourable", ()) for label in file.labels]),
        )

    def __call__(self, inputs: Inputs, decision_i: IntArray, has_code_mi: BoolArray) -> IntArray:
        """Return each row's reasons, strongest first: an index into `phrases`, or past them into the row's codes."""
        input_ri = self.rank(inputs, decision_i.astype(np.intp))
        assert input_ri is not None
        input_ri, adverse_i = input_ri[:MOST_REASONS], self.adverse_z[decision_i]
        line_ji = np.vstack([inputs.bin_ji, np.zeros(len(inputs), np.intp)]) + self.start_j[:, None]
        line_ri = np.take_along_axis(line_ji, input_ri, axis=0)
        phrase_ri = np.where(input_ri < 0, NONE, np.where(adverse_i, self.worded_p[line_ri], line_ri))
        for r in range(1, len(phrase_ri)):  # two inputs may share one wording
            phrase_ri[r, (phrase_ri[:r] == phrase_ri[r]).any(axis=0)] = NONE
        if not len(has_code_mi):
            return phrase_ri
        scores_ri = (input_ri == len(inputs.bin_ji)) & adverse_i & has_code_mi.any(axis=0)
        return self._with_codes(np.where(scores_ri, NONE, phrase_ri), scores_ri, has_code_mi)

    def _with_codes(self, phrase_ri: IntArray, scores_ri: BoolArray, has_code_mi: BoolArray) -> IntArray:
        """Put the codes where the scores stood. They take only the places that the table's own inputs leave."""
        room_i = MOST_REASONS - np.count_nonzero(phrase_ri != NONE, axis=0)
        given_mi = has_code_mi & (has_code_mi.cumsum(axis=0) <= room_i)
        code_m1 = len(self.phrases) + np.arange(len(has_code_mi))[:, None]
        found = []
        for phrase_i, scores_i in zip(phrase_ri, scores_ri):
            found += [phrase_i, *np.where(given_mi & scores_i, code_m1, NONE)]
        found_ni = np.array(found)
        order_ri = np.argsort(found_ni == NONE, axis=0, kind="stable")[:MOST_REASONS]
        return np.take_along_axis(found_ni, order_ri, axis=0)
