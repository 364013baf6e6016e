"""What the user says of a study."""

from dataclasses import dataclass

from conatlas.pipeline.denovo.filters import parse_rule


@dataclass(frozen=True)
class Design:
    """What the user says of the study. With a pedigree, counts that are None are taken from it."""

    trios: int | None
    males: int | None = None
    females: int | None = None
    sequencing: str | None = None
    control_trios: int | None = None
    controls: str = ""  # a rule, or "none"; if empty they are looked for
    keep: tuple[str, ...] = ()  # rules, all of which a row must meet
    assembly: str | None = None
    cases: str = ""  # a rule; if empty they are recognised

    @property
    def columns(self) -> list[str]:
        """Those that its rules name."""
        rules = [*self.keep, self.cases, "" if self.controls.lower() == "none" else self.controls]
        return [parse_rule(rule).column for rule in rules if rule]
