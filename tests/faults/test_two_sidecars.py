"""Two real sidecars on one control plane and index, against a list of the answers that may be served."""

import asyncio
import math
import time
import uuid
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from benchmarks.faults.checker import TOPICS
from tests.support.provider import completion, replying
from tests.support.served import chat, eventually, reason_of

TTLS = {"lasting": math.inf, "brief": 0.4}
TENANTS, TAGS = ("north", "south"), ("password", "vent")
POLICY = {
    "tenant": {"from": "Header", "key": "x-tenant", "allowed": list(TENANTS)},
    "rules": [{"name": "brief", "when": {"model": "brief"}, "ttl": "400ms"}],
}
SIDECARS = st.sampled_from([0, 1])
WORDINGS = st.sampled_from([0, 1])
PLACES = st.tuples(*map(st.sampled_from, (TENANTS, TAGS, list(TTLS))))
RECENT = st.integers(0, 5)


@dataclass
class Given:
    place: tuple[str, str, str]
    wording: int
    given_by: float
    is_invalidated: bool = False
    is_kept: bool = True
    """False where the cache may have had to drop it."""

    @property
    def expires_by(self):
        return self.given_by + TTLS[self.place[2]]

    @property
    def must_hit(self):
        return self.expires_by == math.inf and self.is_kept and not self.is_invalidated


class Cache(RuleBasedStateMachine):
    def __init__(self, pair, provider, seen):
        super().__init__()
        self.pair, self.provider, self.seen = pair, provider, seen
        self.key, self.given = uuid.uuid4().hex, {}

    def send(self, sidecar, place, wording, cache_control=""):
        """True for a hit, which must be a live answer from the same place."""
        (tenant, tag, model), began = place, time.time()
        headers = {"authorization": self.key, "x-tenant": tenant, "likewise-tags": tag}
        response = self.pair.http.post(
            f"{self.pair.urls[sidecar]}/chat/completions",
            json=chat(TOPICS[tag][wording], model=model),
            headers={**headers, "cache-control": cache_control},
        )
        if response.status_code == 504 and cache_control == "only-if-cached":
            return False
        text = response.raise_for_status().json()["choices"][0]["message"]["content"]
        if text not in self.given:
            self.given[text] = Given(place, wording, time.time())
            return False
        given, reason = self.given[text], reason_of(response)
        assert given.place == place, "another tenant's, question's or model's answer"
        assert not given.is_invalidated, "an invalidated or replaced answer"
        assert began < given.expires_by, "an expired answer"
        assert began - given.given_by - 1 < int(response.headers["age"]) < 1800, "a wrong age"
        # An entry that reaches the index between the read by id and the search is found as `similar`.
        assert reason == "similar" or (reason, given.wording) == ("exact", wording)
        self.seen[reason] += 1
        return True

    def must_hit(self, place):
        return any(each.place == place and each.must_hit for each in self.given.values())

    def recent(self, which):
        return list(self.given.values())[-1 - which % len(self.given)]

    def ask_both(self, place):
        for sidecar, wording in ((0, 0), (1, 0), (0, 1), (1, 1)):
            self.ask(sidecar, place, wording)

    def replace(self, sidecar, place, wording, meanwhile=None, padding=""):
        """Sends `no-cache`. `meanwhile` runs while the provider answers."""
        text = f"Open the help centre and follow the steps in leaflet {len(self.given)}, which covers this."

        async def answer_late(request):
            if meanwhile:
                await asyncio.to_thread(meanwhile)
            return await replying(completion(text + padding))(request)

        if self.must_hit(place):
            self.ask_both(place)
        self.provider.script.append(answer_late)
        earlier = [each for each in self.given.values() if each.place == place]
        self.send(sidecar, place, wording, "no-cache")
        for each in earlier:
            self.seen["another wording replaced"] += each.must_hit and each.wording != wording
            each.is_invalidated |= each.must_hit or each.wording == wording
        return self.given[text + padding]

    @rule(sidecar=SIDECARS, place=PLACES, wording=WORDINGS)
    def ask(self, sidecar, place, wording):
        if self.must_hit(place):
            # The entry reaches the index behind the caller's back.
            eventually(lambda: self.send(sidecar, place, wording, "only-if-cached"), 20)
        elif any(each.place == place and not each.is_kept for each in self.given.values()):
            self.send(sidecar, place, wording, "only-if-cached")
        else:
            self.send(sidecar, place, wording)

    @precondition(lambda self: self.given)
    @rule(which=RECENT, wording=WORDINGS)
    def ask_both_for_a_recent_answer(self, which, wording):
        given = self.recent(which)
        self.seen["after invalidation"] += given.is_invalidated
        self.seen["after expiry"] += given.expires_by < time.time()
        for sidecar in (0, 1):
            self.ask(sidecar, given.place, wording)

    @rule(sidecar=SIDECARS, tenant=st.sampled_from([*TENANTS, None]), tag=st.sampled_from([*TAGS, None]))
    def invalidate(self, sidecar, tenant, tag):
        selector = ({"tenant": tenant} if tenant else {}) | ({"tags": [tag]} if tag else {})
        self.pair.apis[sidecar].invalidate(**selector or {"all": True})
        self.pair.hear(1 - sidecar)
        for each in self.given.values():
            each.is_invalidated |= tenant in (None, each.place[0]) and tag in (None, each.place[1])

    @rule(sidecar=SIDECARS, through=SIDECARS, place=PLACES, wording=WORDINGS)
    def invalidate_while_the_provider_answers(self, sidecar, through, place, wording):
        given = self.replace(sidecar, place, wording, lambda: self.invalidate(through, *place[:2]))
        given.is_invalidated = True
        self.pair.hear(sidecar, 1 - sidecar)

    @precondition(lambda self: self.given)
    @rule(sidecar=SIDECARS, which=RECENT, wording=WORDINGS)
    def refresh(self, sidecar, which, wording):
        self.replace(sidecar, place := self.recent(which).place, wording)
        self.pair.hear(sidecar, 1 - sidecar)
        self.ask_both(place)

    @precondition(lambda self: self.given and self.seen["policy edit"] < 3)
    @rule(sidecar=SIDECARS, which=RECENT, wording=WORDINGS)
    def edit_the_policy_during_a_refresh(self, sidecar, which, wording):
        def edit():
            self.seen["policy edit"] += 1
            self.pair.served.apply(**POLICY, maxEntries=1000 + self.seen["policy edit"])
            self.pair.hear(0, 1)

        self.replace(sidecar, place := self.recent(which).place, wording, edit).is_kept = False
        self.pair.hear(sidecar, 1 - sidecar)
        self.ask_both(place)

    @precondition(lambda self: any(e.must_hit for e in self.given.values()) and not self.seen["full backlog"])
    @rule(sidecar=SIDECARS, wording=WORDINGS)
    def refresh_while_the_backlog_is_full(self, sidecar, wording):
        place = next(each.place for each in self.given.values() if each.must_hit)
        with self.pair.backlog(sidecar, TENANTS[0]) as (fill, padding):
            self.replace(sidecar, place, wording, fill, padding).is_kept = False
        self.pair.hear(sidecar, 1 - sidecar)
        self.ask_both(place)
        self.seen["full backlog"] += 1

    @rule(sidecar=SIDECARS, is_evicted=st.booleans())
    def delete_a_response(self, sidecar, is_evicted):
        name, headers = f"resp_{uuid.uuid4().hex}", {"authorization": self.key, "x-tenant": TENANTS[0]}
        message = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Soil."}],
        }

        def ask(url, cache_control="only-if-cached"):
            body = {"model": name, "input": "Define loam."}
            return self.pair.http.post(
                f"{url}/responses", json=body, headers={**headers, "cache-control": cache_control}
            )

        self.provider.script.append(replying({"id": name, "status": "completed", "output": [message]}))
        ask(self.pair.urls[0], "")
        eventually(lambda: all(ask(url).is_success for url in self.pair.urls), 20)
        if is_evicted:
            self.pair.evict(ask(self.pair.urls[0]).headers["likewise-entry"])
        self.pair.http.delete(f"{self.pair.urls[sidecar]}/responses/{name}", headers=headers)
        assert ask(self.pair.urls[sidecar]).status_code == 504
        self.pair.hear(1 - sidecar)
        assert ask(self.pair.urls[1 - sidecar]).status_code == 504
        self.seen["deletion after eviction"] += is_evicted

    @rule(jump=st.sampled_from([(0, -3600), (0, 0), (1, -3600), (1, 3600)]))
    def set_a_clock(self, jump):
        """The first is also the control plane's, which ages every entry if it goes forward."""
        self.pair.clocks[jump[0]].set(jump[1])
        self.seen["clock set back"] += jump[1] < 0

    @precondition(lambda self: any(each.expires_by < math.inf for each in self.given.values()))
    @rule()
    def let_brief_answers_expire(self):
        last = max(each.expires_by for each in self.given.values() if each.expires_by < math.inf)
        time.sleep(max(last - time.time(), 0))

    @precondition(lambda self: len(self.given) > 8 and self.seen["restart"] < 2)
    @rule()
    def kill_and_restart_the_second_sidecar(self):
        # What it has yet to write would be lost with it.
        for place in filter(self.must_hit, {each.place for each in self.given.values()}):
            self.ask_both(place)
        self.pair.restart()
        self.seen["restart"] += 1


@pytest.mark.timeout(900)
def test_two_sidecars_serve_every_live_answer_and_no_other(pair, provider):
    pair.served.apply(**POLICY)
    pair.wait_until_ready()
    seen = Counter()
    run_state_machine_as_test(
        lambda: Cache(pair, provider, seen),
        # Each step takes real time, so shrinking would take minutes.
        settings=settings(
            max_examples=8,
            stateful_step_count=40,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert set(+seen) == {
        *("exact", "similar", "after invalidation", "after expiry", "restart", "another wording replaced"),
        *("policy edit", "full backlog", "deletion after eviction", "clock set back"),
    }
