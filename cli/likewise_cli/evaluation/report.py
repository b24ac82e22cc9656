"""The findings in words and figures, the same for the terminal, the page and scripts."""

from dataclasses import asdict, dataclass
from typing import Any

import yaml

from likewise.interval import interval
from likewise.policy import Match, Spec, Strategy
from likewise_cli.evaluation.dataset import Dataset
from likewise_cli.evaluation.results import Advice, Mistake, Results, Score, advise


@dataclass(frozen=True, slots=True)
class Share:
    count: int
    total: int

    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else 0

    @property
    def figure(self) -> str:
        return f"{self.rate:.1%}" if self.total else "-"

    @property
    def counts(self) -> str:
        return f"{self.count:,} of {self.total:,}"

    @property
    def bounds(self) -> str:
        return "{:.1%} to {:.1%}".format(*interval(self.count, self.total)) if self.total else ""

    def as_json(self) -> dict[str, Any]:
        low, high = interval(self.count, self.total)
        return {"count": self.count, "total": self.total, "low": round(low, 6), "high": round(high, 6)}


class Report:
    def __init__(
        self, name: str, dataset: Dataset, results: Results, spec: Spec | None, budget: float, worst: int
    ) -> None:
        self.name, self.results = name, results
        self._dataset, self._spec, self._worst = dataset, spec, worst
        self._is_log = results.kind == "log"
        self.advice: Advice = advise(results, budget, may_loosen=not dataset.sampled)

    @property
    def contents(self) -> str:
        results = self.results
        held = f"{results.rows:,} pairs: {results.matches:,} matches and {results.traps:,} traps."
        if self._is_log:
            held = f"{results.rows:,} requests, of which {results.exact:,} repeat a stored one exactly."
        skipped = ", ".join(f"{count:,} {why}" for why, count in self._dataset.skipped.items())
        return f"{held} Rows skipped: {skipped}." if skipped else held

    def shares(self, score: Score) -> dict[str, Share]:
        """The first is the gain and the second the risk."""
        wrong, hits = Share(score.wrong, score.judged), score.hits
        if self._is_log:
            return {
                "Similar hits": Share(hits, self.results.rows),
                "Wrong among judged hits": wrong,
                "Cannot tell": Share(score.unknown, hits),
            }
        return {
            "Matches served": Share(score.right, self.results.matches),
            "Traps served": Share(score.wrong, self.results.traps),
            "Wrong among hits": wrong,
        }

    @property
    def compared(self) -> list[tuple[str, Score]]:
        current, advised = self.results.current, self.advice.score
        rows = [("Your settings" if self._spec else "Default settings", current)]
        if advised and advised is not current:
            rows.append(("Suggested", advised))
        usual = next(score for score in self.results.cosine if score.similarity == 0.9)
        return [*rows, ("Plain cosine", usual)]

    @property
    def mistakes(self) -> list[tuple[str, str, list[Mistake]]]:
        """A trap is the worse the less it looks like its pair, and a miss the more."""
        served = sorted(self.results.wrongly_served, key=lambda each: each.similarity or 0)
        missed = sorted(self.results.missed, key=lambda each: -(each.similarity or 0))
        titles = (
            ("Wrong hits", "Same answer, but missed") if self._is_log else ("Traps served", "Matches missed")
        )
        return [
            (title, self._extent(len(found)), found[: self._worst])
            for title, found in zip(titles, (served, missed), strict=True)
        ]

    def _extent(self, total: int) -> str:
        return (
            f"{total:,} in all, the worst {self._worst} shown" if total > self._worst else f"{total:,} in all"
        )

    @property
    def refusals(self) -> str:
        found = ", ".join(f"{why} {count:,}" for why, count in self.results.refusals.most_common())
        return found and f"{'Misses by reason' if self._is_log else 'Missed matches by step'}: {found}."

    @property
    def headline(self) -> str:
        budget = f"a budget of {100 * self.advice.budget:g}%"
        if self.advice.score is None:
            return f"No setting that serves similar hits stays within {budget}."
        if self.advice.shown:
            where = "among the hits that could be judged" if self.advice.score.unknown else "on these data"
            return f"This setting meets {budget} {where}."
        return f"Too few data to show that any setting meets {budget}."

    @property
    def grounds(self) -> str:
        advice = self.advice
        if advice.score is None:
            return "Check that the wrong hits are really wrong. If they are, serve identical requests only."
        wrong = Share(advice.score.wrong, advice.score.judged)
        seen = "No similar hit could be judged."
        if wrong.total:
            high = interval(wrong.count, wrong.total)[1]
            seen = f"{wrong.counts} judged hits were wrong, so the true share may be up to {high:.2%}."
        if advice.shown:
            return f"{seen} Of the settings that meet the budget, it serves the most right answers."
        rows = "requests" if self._is_log else "pairs"
        about = f" (about {advice.more_rows:,} more {rows} like these)" if advice.more_rows else ""
        return (
            f"{seen} It would take {advice.more_hits:,} more judged hits with none wrong{about}. "
            "Until then this setting is unproven, and audits will measure it in use."
        )

    @property
    def block(self) -> str:
        """Keeps the policy's other `match` fields, so that it can replace the whole block."""
        given = self._spec.match if self._spec else Match()
        fields = given.model_dump(mode="json", exclude_unset=True)
        if given.strategy is Strategy.EXACT:
            fields["strategy"] = Strategy.VERIFIED.value
        return yaml.safe_dump({"match": fields | self.advice.fields}, sort_keys=False, allow_unicode=True)

    @property
    def notes(self) -> list[str]:
        results, spec, advised = self.results, self._spec, self.advice.score or self.results.current
        notes = []
        if results.failures:
            notes.append(
                f"The policy's judge or verifier gave no verdict on {results.failures:,} of its calls. "
                "Those are misses, or hits that could not be judged; mend the cause and run this again."
            )
        if self._dataset.sampled:
            notes.append(
                "A sample holds only would-be hits. It shows how many of them are wrong, but not which "
                "matches are missed, so no looser setting is suggested."
            )
        elif not self._is_log:
            notes.append(
                f"Traps are {results.traps / results.rows:.0%} of this file, which need not be their share "
                "in your traffic. The share of wrong hits, and so the advice, moves with it. For the real "
                "mix, give a request log or a labelled `likewise sample`."
            )
        if self._is_log:
            notes.append("The replay starts with an empty cache, as one caller, and nothing expires.")
        if advised.unknown:
            at_worst = Share(advised.wrong + advised.unknown, advised.hits)
            notes.append(
                f"{advised.unknown:,} hits could not be judged and count as neither right nor wrong. "
                f"If all were wrong, {at_worst.figure} of hits would be."
            )
        if any(exchange.is_label for exchange in self._dataset.log):
            notes.append(
                "`Verified` seldom serves bare labels. `Learned` is made for them, and is not replayed."
            )
        if spec and spec.match.strategy is not Strategy.VERIFIED:
            notes.append(
                f"The policy has `strategy: {spec.match.strategy}`; these are figures of `Verified`."
            )
        if spec and any(rule.match for rule in spec.rules):
            notes.append("The policy's rules were not applied; measure one with `--rule`.")
        return notes

    def as_json(self) -> dict[str, Any]:
        def scored(score: Score) -> dict[str, Any]:
            shares = {
                name.lower().replace(" ", "_"): share.as_json() for name, share in self.shares(score).items()
            }
            return {"min_similarity": score.similarity, "min_entailment": score.entailment, **shares}

        results, advice = self.results, self.advice
        served, missed = ([asdict(each) for each in found] for _, _, found in self.mistakes)
        return {
            "kind": results.kind,
            "rows": results.rows,
            "skipped": dict(self._dataset.skipped),
            "exact_hits": results.exact,
            "current": scored(results.current),
            "advice": {
                "budget": advice.budget,
                "shown": advice.shown,
                "more_hits": advice.more_hits,
                "more_rows": advice.more_rows,
                "score": advice.score and scored(advice.score),
                **yaml.safe_load(self.block),
            },
            "wrongly_served": served,
            "missed": missed,
            "refusals": dict(results.refusals),
            "notes": self.notes,
            "settings": [scored(score) for score in results.grid.values()],
            "plain_cosine": [scored(score) for score in results.cosine],
        }


def setting(score: Score) -> str:
    if score.entailment is None:
        return f"similarity {score.similarity:g}"
    return f"similarity {score.similarity:g}, entailment {score.entailment:g}"


def lines(mistake: Mistake) -> list[tuple[str, str]]:
    texts = zip(
        ("Stored", "Asked", "Served", "Fresh"), (mistake.a, mistake.b, *mistake.answers), strict=False
    )
    return [(label, clip(text)) for label, text in texts][: 4 if len(set(mistake.answers)) == 2 else 2]


def clip(text: str) -> str:
    """Keeps both ends, since a question stands at one of them."""
    return text if len(text) <= 300 else f"{text[:140]} … {text[-140:]}"
