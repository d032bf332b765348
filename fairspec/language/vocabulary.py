"""English words that help a hint, a draft, or a look for a policy that contradicts itself.

Each pattern is looked for among the words of a name or a value.
"""

import re

GRANTING = (
    r"approv(?:e|ed|als?)|accept(?:ed|s)?|admit(?:ted|s)?|admissions|select(?:ed|ions)?|hir(?:e|ed|es)|grant(?:ed)?"
    r"|offer(?:ed|s)?|promot(?:e|ed|ions)|shortlist(?:ed)?|originated|funded|callbacks?|invit(?:e|ed)"
)
REFUSING = r"reject(?:ed|s|ions)?|den(?:y|ied|ials?)|declin(?:e|ed|es)|refus(?:e|ed|als?)"
HARM = rf"{REFUSING}|flag\w*|recid\w*|default\w*|fraud\w*|risk|pd|churn\w*"
YES = frozenset(["1", "true", "yes", "y", "high", "above"])
NO = frozenset(["0", "false", "no", "n", "low", "below"])

SEX = r"sex|gender"
WOMEN = frozenset(["f", "w", "female", "woman", "women", "weiblich", "frau", "femme", "mujer", "donna", "vrouw"])
EVERYONE = (
    r"^(?:(?:n|num|number|no|count|total) )?(?:of )?"
    r"(?:applicants|applications|applied|candidates|assessed|considered|total)(?: (?:count|n|total))?$"
)
NOT_TOLD = (
    r"unknown|undisclosed|unspecified|unreported|^declined?|^refused?|^no (?:answer|response|data)|^don t know"
    r"|^(?:8{3,}|9{3,})$"
    r"|(?:prefers?|rather|chose|choose) not|(?:do not|don t) wish"
    r"|not (?:stated|reported|specified|provided|available|applicable|disclosed|known|recorded|given|answered)"
)
_NEGATION = r"not|non|no|never"


def words(text: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", text).strip().lower()


def mentions(text: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words(text)))


def affirms(text: str, pattern: str) -> bool:
    """`approved with conditions` affirms approval. `not approved` and `approval denied` do not."""
    found = re.search(rf"\b(?:({_NEGATION})|{pattern})\b", words(text))
    return bool(found and not found[1] and (pattern == HARM or not mentions(text, REFUSING)))
