import csv
import io
import json
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml

from likewise.errors import ConfigError
from likewise.finding import Finding
from likewise.interval import interval
from likewise.manifest import parse_policy
from likewise.matching.matcher import Checks, Matcher
from likewise.policy import Match
from likewise.trial import Trial
from likewise_cli.evaluation.dataset import MAX_ROWS, load, parse
from likewise_cli.evaluation.measuring import measure
from likewise_cli.evaluation.page import page
from likewise_cli.evaluation.remembering import Remembering
from likewise_cli.evaluation.report import Report
from likewise_cli.evaluation.results import Results, advise
from likewise_embedder.local import LocalModels
from tests.support.provider import completion, replying
from tests.support.served import likewise

EXAMPLE = Path(__file__).parents[2] / "examples" / "pairs.csv"
UPSTREAMS = "upstreams: [{name: llm, url: 'http://127.0.0.1:1/v1'}]\n"
ROWS = [("Hi, what's a café?", 'Say "what"; a\ncafé is', True), ("怎么退款？", "-5 or 5?", False)]
RESET, REWORDED = "How do I reset my password?", "How can I reset my password?"
IN_SETTINGS = "Open the settings page, choose Security and follow the link that we send to your inbox."


@pytest.fixture(scope="module")
def models():
    return Remembering(LocalModels())


def saved(header=("a", "b", "same"), labels=("true", "false"), before="", encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *[(a, b, labels[not same]) for a, b, same in ROWS]])
    return (before + text.getvalue()).encode(encoding)


def jsonl(*rows):
    return "\n".join(map(json.dumps, rows)).encode()


def spec(text):
    return parse_policy((UPSTREAMS + text).encode()).spec


def exchange(question, answer, **fields):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
    request = {"model": "m", "messages": [{"role": "user", "content": question}], **fields}
    return {"request": request, "response": {"choices": [choice]}}


@pytest.fixture
def run(command, models, monkeypatch):
    monkeypatch.setattr("likewise_embedder.local.LocalModels", lambda *_: models)
    return partial(command, "eval")


@pytest.mark.parametrize(
    "data",
    [
        saved(),
        saved(delimiter=";", before="sep=;\r\n", encoding="utf-8-sig", labels=("WAHR", "FALSCH")),
        saved(delimiter="\t", encoding="utf-16", labels=("Yes", "NO")),
        saved(before="Our pairs, checked\n,,\n\n", labels=("same", "different")) + b",,\r\n\r\n",
        saved(("Question 1", "Question 2", "Is Duplicate?"), ("1", "0"), quoting=csv.QUOTE_ALL),
        saved().replace(b"-5", b"'-5"),
        jsonl(*({"a": a, "b": b, "same": same} for a, b, same in ROWS)).replace(b"\n", b"\r\n\r\n"),
        json.dumps(
            [{"Text_A": a, "Text_B": b, "label": int(same)} for a, b, same in ROWS], indent=1
        ).encode(),
    ],
)
def test_pairs_read_the_same_however_they_were_saved(data):
    assert [(pair.a, pair.b, pair.same) for pair in parse(data).pairs] == ROWS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b,same\n\nx,y,maybe", "line 3: the label 'maybe' is unclear; write true"),
        (b"a,b,same\nx,y,1\nHi, you,y,1", "line 3 has 4 cells .* put double quotes"),
        (b'a,b,same\n"x,y,1\nx,z,1', "line 2 has a quote that does not close"),
        (b"a,b,same\nx,y,1\nx,y,0", "line 3 says '0' of the pair that line 2 labels otherwise"),
        (b"a,b,same,match\nx,y,1,0", "line 1: 'same' and 'match' could both be `same`"),
        (b"a,b,same\nx,,1", "line 2 has no `b`"),
        (b"a,b,same\ncaf\xe9,y,1", "line 2 is not UTF-8"),
        (b"a,b,same\nx,y,", "no row can be used .1 unlabelled."),
        (b"a,b\nx,y", "add a column `same`"),
        (b"x,y,1", "name the columns"),
        (b"", "name the columns"),
        (b'{"a": "x", "b": "y", "same": true}\n{"a": ', "line 2 is not valid JSON"),
        (b'{"request": {"input": "x"}, "response": "y"}', "line 1 is no Chat Completions exchange"),
        pytest.param(b"a,b,same\n" + b"x,y,1\n" * (MAX_ROWS + 1), "more than 50,000 rows", id="long"),
    ],
)
def test_an_unclear_file_is_refused_with_the_place_and_the_mend(data, message):
    with pytest.raises(ConfigError, match=message):
        parse(data)


def test_a_sample_is_read_back_and_rows_that_are_no_evidence_are_counted():
    dataset = parse(
        b"a,b,same,system,answer_a,answer_b,similarity,finding\n"
        b"'=1+1?,''Tis two?,no,'@team,'- one,two,0.9,wrong\nx,y,,,,,0.8,right\nx,x,yes\nx,z,yes\nx,z,yes\n"
    )
    first = dataset.pairs[0]
    assert (first.a, first.b, first.system, first.answer) == ("=1+1?", "'Tis two?", "@team", "- one")
    assert dataset.skipped == {"unlabelled": 1, "with identical prompts": 1, "repeated": 1}
    assert dataset.sampled


async def test_every_setting_scores_as_if_tried_alone_while_the_models_see_each_input_once(models):
    asked = Counter()

    class Counted:
        async def embed(self, text):
            asked[text] += 1
            return await models.embed(text)

        async def entail(self, pairs, verifier):
            asked.update((verifier, pair) for pair in pairs)
            return await models.entail(pairs, verifier)

        async def classify(self, text, classifier):
            asked[classifier, text] += 1
            return await models.classify(text, classifier)

    dataset = load(EXAMPLE)
    results = await measure(dataset, Counted(), None)
    assert set(asked.values()) == {1}
    assert len({score.right for score in results.grid.values()}) > 2
    matcher = Matcher(models)
    for score in results.grid.values():
        trial = Trial(matcher, Checks(score.applied_to(Match())))
        served = [
            pair.same
            for pair in dataset.pairs
            if (await trial.decide(pair.a, pair.b, system="", answer="", steps=[])).is_hit
        ]
        assert (score.right, score.wrong) == (served.count(True), served.count(False))


async def test_the_policy_decides_and_the_suggested_block_keeps_its_other_fields(models):
    policy = spec("bypass: {patterns: [password]}\nmatch: {auditRate: 0.2, minEntailment: 0.75}")
    dataset = parse(jsonl({"a": RESET, "b": REWORDED, "same": True}))
    assert (await measure(dataset, models, None)).current.right == 1
    results = await measure(dataset, models, policy)
    assert (results.current.right, results.missed[0].step) == (0, "bypass")
    match = spec(Report("", dataset, results, policy, 0.05, 5).block).match
    assert (match.audit_rate, match.min_entailment, match.error_budget) == (0.2, 0.75, 0.05)


def scored(counts):
    results = Results(Match(), "pairs", ())
    results.rows = 1000
    for (_, entailment), score in results.grid.items():
        score.found = Counter(dict(zip((Finding.RIGHT, Finding.WRONG), counts(entailment), strict=True)))
    return results


def test_a_budget_is_met_only_by_the_top_of_the_interval():
    assert advise(scored(lambda _: (368, 0)), 0.01, may_loosen=True).shown
    advice = advise(scored(lambda _: (200, 1)), 0.01, may_loosen=True)
    assert not advice.shown
    assert interval(1, 201 + advice.more_hits)[1] <= 0.01 < interval(1, 200 + advice.more_hits)[1]


@pytest.mark.parametrize(
    ("counts", "may_loosen", "entailment"),
    [
        (lambda least: (900 if least == 0.5 else 800, 0), True, 0.5),
        (lambda least: (900 if least == 0.5 else 800, 0), False, 0.6),
        (lambda least: (90 if least == 0.5 else 80, 0), True, 0.6),
        (lambda least: (800, 30) if least < 0.9 else (600, 0), True, 0.9),
        (lambda least: (800, 30), True, None),
    ],
)
def test_the_advice_serves_most_within_the_budget_and_loosens_only_on_proof(counts, may_loosen, entailment):
    advice = advise(scored(counts), 0.01, may_loosen=may_loosen)
    assert (advice.score and advice.score.entailment) == entailment
    assert (spec(yaml.safe_dump({"match": advice.fields})).match.strategy == "Exact") == (entailment is None)


async def test_a_log_is_replayed_in_order_and_hits_are_judged_by_their_answers(models):
    days = "You can return any item within {} days of delivery, as long as it is unused."
    log = jsonl(
        exchange(RESET, IN_SETTINGS),
        exchange(RESET, IN_SETTINGS),
        exchange(REWORDED, IN_SETTINGS),
        exchange("how do I reset my password", "Most people ask their administrator about the account."),
        exchange("How long do I have to return an item?", days.format(30)),
        exchange("how long do I have to return an item", days.format(14)),
        {"request": exchange(RESET, "")["request"], "response": {"error": {"message": "busy"}}},
    )
    dataset = parse(log)
    results = await measure(dataset, models, None)
    assert (results.rows, results.exact, dataset.skipped.total()) == (6, 1, 1)
    assert results.current.found == {Finding.RIGHT: 1, Finding.WRONG: 2}
    assert {(each.where, each.step) for each in results.wrongly_served} == {
        (f"line {n}", "retyped") for n in (4, 6)
    }


@pytest.mark.parametrize(
    ("fields", "policy", "hits"),
    [
        ({}, "", 1),
        ({"model": "other"}, "", 0),
        ({"user": "someone"}, "", 0),
        ({"user": "someone"}, "scope: {shareAcross: [EndUsers]}", 1),
        ({}, "bypass: {patterns: [reset]}", 0),
    ],
)
async def test_a_replay_shares_answers_only_where_the_proxy_would(models, fields, policy, hits):
    log = jsonl(exchange(RESET, IN_SETTINGS), exchange(REWORDED, IN_SETTINGS, **fields))
    assert (await measure(parse(log), models, spec(policy))).current.right == hits


async def test_a_hit_stores_nothing_so_each_setting_has_a_cache_of_its_own(models):
    rows = [{"prompt": prompt, "answer": IN_SETTINGS} for prompt in (RESET, REWORDED, REWORDED)]
    results = await measure(parse(jsonl(*rows)), models, spec("match: {minSimilarity: 1}"))
    assert (results.current.right, results.exact, results.grid[0.5, 0.6].right) == (0, 1, 2)


async def test_the_page_shows_prompts_as_text_and_refers_to_nothing_outside(models):
    markup = '<img src="x"> & <script>1</script>'
    dataset = load(EXAMPLE)
    dataset.pairs[0] = replace(dataset.pairs[0], b=markup)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    html = page(Report(markup, dataset, await measure(dataset, models, None), None, 0.01, 50))
    parser.feed(html)
    assert markup in texts and "svg" in tags
    assert not {"img", "script", "link", "src", "href"} & set(tags) and not re.search(r"url\(|@import", html)


def test_the_command_prints_a_block_that_loads_and_admits_too_few_data(run, tmp_path):
    done = run(EXAMPLE, "--budget", "2%", "--html", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    assert "Too few data" in done.stdout and "Traps are 50% of this file" in done.stdout
    assert spec(re.search(r"^match:\n(  .*\n)+", done.stdout, re.MULTILINE)[0]).match.error_budget == 0.02
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_scripts_get_json_alone():
    report = json.loads(likewise("eval", EXAMPLE, "--json").stdout)
    assert report["current"]["traps_served"]["total"] == 15
    assert report["advice"]["shown"] is False and report["advice"]["more_hits"] > 300


def test_the_page_never_overwrites_the_input(run, tmp_path):
    (file := tmp_path / "pairs.csv").write_bytes(saved())
    assert run(file, "--html", file).returncode == 2
    assert file.read_bytes() == saved()


def test_a_rule_is_measured_with_its_own_match(run, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(UPSTREAMS + "rules: [{name: legal, when: {model: m}, match: {minSimilarity: 0.97}}]")
    report = json.loads(run(EXAMPLE, "--json", "--policy", policy, "--rule", "legal").stdout)
    assert report["current"]["min_similarity"] == report["advice"]["match"]["minSimilarity"] == 0.97
    assert "there are: legal" in run(EXAMPLE, "--policy", policy, "--rule", "sales").stderr


async def test_a_judge_is_asked_once_a_pair_and_its_failures_are_reported(models, provider):
    async def agree(request):
        instructions = json.loads(provider.calls[-1].body)["messages"][0]["content"]
        return await replying(completion(re.search(r"(\d+): They ask exactly", instructions)[1]))(request)

    provider.script += [agree, replying({}, status=500)]
    judge = f"judge: {{url: '{provider.url}', model: m, timeout: 20s}}\n"
    policy = spec(judge + "verifiers: [{languages: [en], judge: true}]")
    dataset = parse(jsonl({"a": RESET, "b": REWORDED, "same": 1}, {"a": REWORDED, "b": RESET, "same": 1}))
    results = await measure(dataset, models, policy)
    assert (len(provider.calls), results.current.right) == (2, 1)
    assert "no verdict on 1 of" in Report("", dataset, results, policy, 0.01, 5).notes[0]
