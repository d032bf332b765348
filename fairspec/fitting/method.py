"""The post-processor that a policy asks for, with its arguments checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fairspec.diagnostics import error
from fairspec.language.methods import load_method
from fairspec.language.settings import RepairSettings
from fairspec.language.words import span_of
from fairspec.measure.criteria import Context
from fairspec.methods.postprocessors import Population, PostProcessor


@dataclass(frozen=True)
class Method:
    name: str
    kind: type[PostProcessor]
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, settings: RepairSettings) -> Self:
        kind, arguments = load_method(settings)
        if (trending := [*settings.rising, *settings.falling]) and not kind.follows_trends:
            message = f"the method `{settings.method}` cannot make `{trending[0]}` count only one way"
            raise error("bad-value", message, span_of(trending[0]), "leave `method` out, to fit a table of points")
        return cls(settings.method, kind, arguments.model_dump(mode="json"))

    def refuse_labels(self, labels: Sequence[str]) -> None:
        if len(labels) > self.kind.most_labels:
            message = (
                f"the method `{self.name}` serves {self.kind.most_labels} labels at most, and here are {len(labels)}"
            )
            raise error("bad-value", message, span_of(self.name), "leave `method` out, or merge labels")

    def start(self, population: Population, context: Context) -> PostProcessor:
        return self.kind(population, context.backend(), context.progress, **self.arguments)
