"""Drives the report in headless Chromium."""

import json
import re
import shutil

import gymnasium as gym
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import meps
import short_policies
import value_agents
from meps.experiments import technician

NASTY = "</script><b>"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("no browser: install Chromium, such as Debian's package chromium")
    with sync_playwright() as playwright:
        # No name resolves, so the browser's own services stay off the network too.
        options = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program, args=options)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens an agent's report. Any console message or request then fails the test."""
    page, events, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: events.append(request.url))

    def opened(agent, **options):
        meps.export.write_report(agent, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert events == [path.as_uri()]


def edges(page, where="#leaf"):
    """Return the drawn hyperedges, from their tooltips."""
    found = {}
    for tip in page.locator(f"{where} .junction title").all_text_contents():
        tail, head, h = re.fullmatch(r"(.*) → (.*)\n(?:h|lead) = (.*)", tip).groups()
        ends = frozenset(tail.split(" + ")), frozenset(head.split(" + "))
        found[ends] = float(h.replace(",", ""))
    return found


def rules(page):
    return page.locator("#rule-table td:last-child").all_text_contents()


def told(rule):
    return f"{' + '.join(sorted(rule.tail)) or 'always'} → {' + '.join(sorted(rule.head))}"


def overlapping_labels(page):
    return page.evaluate(
        """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
          const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent);
          const boxes = texts.map((text) => text.getBoundingClientRect());
          const meet = (a, b) =>
            a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
          const hit = texts.filter((_, i) => boxes.some((other) => meet(boxes[i], other)));
          return hit.map((text) => text.textContent);
        })"""
    )


@pytest.fixture(scope="module")
def defender():
    env = gym.make("meps/InvasionGame-v0")
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
    meps.train(agent, env, steps=5000, record_every=500, seed=0)
    return agent


def test_the_slider_shows_each_leaf(opened, defender):
    page = opened(defender)
    assert page.locator("#curves path").get_attribute("d").count("L") == 9
    seen, marks = [], set()
    for number in (10, 1, 4):
        page.locator("#slider").fill(str(number))
        assert page.locator("#step").text_content() == f"Step {500 * number:,}"
        seen.append(edges(page))
        assert seen[-1] == {(r.tail, r.head): r.h for r in defender.history[number].rules(top=24)}
        marks.add(page.locator("#curves .now").get_attribute("x1"))
    assert seen[0] != seen[1] != seen[2]
    assert len(marks) == 3
    page.locator("#slider").press("Home")
    assert set(edges(page).values()) == {1.0}
    assert "24 shown, 576 hidden" in page.locator("#leaf figcaption").text_content()
    assert overlapping_labels(page) == []

    page.locator("#follow").check()
    page.locator("#slider").fill("3")
    assert edges(page) == {edge: defender.history[3].h(*edge) for edge in seen[0]}


def test_a_clip_s_whole_name_finds_only_that_clip(opened):
    agent = meps.Agent(meps.Memory([meps.OneOf("a", [1, 12]), ["go"]], io=[(1, 1)]))
    for clip in ("a=1", "a=12"):
        agent.act({clip})
        agent.learn(1.0)
    page = opened(agent)
    for typed, found in [("a=", 2), ("a=1", 1), ("a=12 -> go", 1)]:
        page.locator("#search").fill(typed)
        assert len(rules(page)) == found


def test_the_search_filters_all_rules(opened, defender):
    page, every = opened(defender), list(map(told, defender.rules(top=None)))
    assert rules(page) == every[:50]
    page.locator("#more").click()
    assert rules(page) == every[:100]
    page.locator("#search").fill(" OBS2=7  action=1")
    assert rules(page) == [rule for rule in every if "obs2=7" in rule and "action=1" in rule] != []
    assert page.locator("#more").is_hidden()
    page.locator("#search").fill(".*")
    assert rules(page) == []
    assert page.locator("#matches").text_content() == f"0 of {len(every)} rules"


def test_an_observation_shows_its_chain(opened):
    env = gym.make("meps/ComputerMaintenance-v0")
    agent = technician(env, 2).copy(seed=0)
    meps.train(agent, env, episodes=300, history=True, seed=0)
    shown = {"first": [0, 1, 1, 0, 0, 0, 0, 0], "second": [0, 1, 0, 0, 0, 1, 0, 0]}
    page = opened(agent, observations=shown)
    assert page.locator("#curves figure").count() == 3
    page.locator("#observation").select_option(index=1)
    explanation = agent.explain(shown["second"])
    steps = explanation.chains[0].steps
    assert set(steps) <= set(edges(page, "#walk"))
    excited = page.locator("#walk .excited text").all_text_contents()
    assert set(excited) == explanation.percept.union(*(head for _, head in steps))
    assert page.locator("#explanation").inner_text().split() == str(explanation).split()
    assert overlapping_labels(page) == []

    page.locator("#walk .junction", has_text="step 1").hover()
    assert page.locator("#walk .links.followed").count() == 1


def test_names_stay_text_and_no_history_is_needed(opened):
    names = [NASTY, "<!--<script>", "<img src=x onerror=alert(1)>", "$data &amp; é\u2028"]
    agent = meps.Agent(meps.Memory([names, ["go", "stay"]], io=[(1, 1)]), seed=0)
    for name in names:
        agent.act({name})
        agent.learn(1.0)
    page = opened(agent, title=f"</title>{NASTY}")
    assert page.title() == page.locator("h1").text_content() == f"</title>{NASTY}"
    typed = [*names[:3], r"$data &amp; é\u2028"]
    assert page.locator("#leaf .clip text").all_text_contents() == [*typed, "go", "stay"]
    assert [rule.split(" → ")[0] for rule in rules(page)] == typed
    page.locator("#search").fill(NASTY)
    assert len(rules(page)) == 1
    assert page.locator("#observation option").first.text_content().startswith(NASTY)
    assert f"Percept: {NASTY}" in page.locator("#explanation").inner_text()
    assert page.locator("b, img").count() == 0
    assert page.locator("#slider").is_hidden()
    assert "--history" in page.inner_text("#missing")


def test_a_table_s_report(opened):
    frame = pd.DataFrame({NASTY: ["a", "b"] * 20, "n": [1, 1, 2, 2] * 10, "y": ["p", "q"] * 20})
    agent = meps.tables.fit(frame, history=True).agent
    page = opened(agent)
    best = agent.rules(top=1)[0]
    cells = page.locator("#rule-table tbody tr").first.locator("td").all_text_contents()
    assert cells == [f"{best.h:.4f}", "100.0%", f"{best.support:,}", "15 p", told(best)]
    assert "round of growth" in page.locator("#curve-note").text_content()
    assert page.locator("#charts h3").all_text_contents() == [
        "Accuracy on the inner folds",
        "Calibration: per cent right",
    ]
    confusion = page.locator("#measures table").first.locator("td").all_text_contents()
    assert confusion == ["5", "0", "1: p", "0", "5", "2: q"]


def sections(page):
    headings = page.locator("h2:visible").all_text_contents()
    assert page.locator("nav a").all_text_contents() == headings
    return headings


@pytest.fixture(scope="module")
def three_classes():
    frame = pd.DataFrame({"x": list("aabbcc") * 50, "y": list("pqqrrp") * 50})
    return meps.tables.fit(frame, max_rules=3, seed=0).agent


def test_a_rule_against_a_class_says_not(opened, three_classes):
    page, every = opened(three_classes), three_classes.rules(top=None)
    assert min(rule.h for rule in every) < 0 < max(rule.h for rule in every)
    expected = [told(rule).replace("→ ", "→ " + "not " * (rule.h < 0)) for rule in every]
    assert rules(page) == expected
    assert {f"{' + '.join(sorted(t))} → {min(h)}" for t, h in edges(page)} == set(expected)
    for word in ("y=p", "not"):
        page.locator("#search").fill(word)
        assert rules(page) == [rule for rule in expected if word in rule]


def test_a_page_describes_only_what_it_has(opened, three_classes):
    page = opened(three_classes)
    assert sections(page) == ["Accuracy", "Memory", "Rules"]
    assert "slider" not in " ".join(page.locator("section:visible").all_inner_texts())
    assert re.search("--history.*--table", page.inner_text("#missing"), re.DOTALL)


def test_a_short_policy_s_page(opened):
    policy = short_policies.triage()
    page = opened(policy)
    assert sections(page) == ["Comparison with the teacher", "Rules"]
    listed = [line.split() for line in str(policy.rules()).replace("->", "→").splitlines()[2:]]
    shown = [row.split() for row in page.locator("#rule-table tbody tr").all_inner_texts()]
    assert shown == [[str(number), *line] for number, line in enumerate(listed, 1)]
    assert str(policy.comparison) in page.inner_text("#accuracy")
    assert "first rule that applies decides" in page.inner_text("#rule-note")
    assert not re.search("history|train|h-value|lead|slider", page.inner_text("body"))


def test_an_edited_short_policy_s_decisions(opened):
    policy = short_policies.triage()
    first = policy.rules()[0]
    policy.forbid(first.tail, first.head)
    page = opened(policy, observations=short_policies.cases(3))
    assert sections(page) == ["Comparison with the teacher", "Decisions", "Rules"]
    assert "is forbidden" in page.inner_text("#rule-note")
    assert "before the edits" in page.inner_text("#accuracy")
    assert page.locator("#walk .junction", has_text="decides").count() == 1
    assert not re.search("history|train|h-value|lead|value|slider", page.inner_text("body"))


@pytest.mark.parametrize("steps", [None, 0, 1])
def test_an_agent_that_has_hardly_begun(opened, steps):
    env = gym.make("meps/GridWorld-v0")
    agent = meps.Agent.for_env(env, seed=0)
    if steps is not None:
        meps.train(agent, env, steps=steps, history=True)
    page = opened(agent, observations=[])
    assert len(edges(page)) == 24
    assert page.locator("#observation").is_hidden()
    assert "No hyperedge has learned" in page.locator("#rule-note").inner_text()


def data_of(agent, path, **options):
    meps.export.write_report(agent, path, **options)
    return json.loads(re.search(r'application/json">(.*)</script>', path.read_text("utf-8"))[1])


def test_the_slider_ends_at_the_agent_as_it_is(defender, tmp_path):
    agent = defender.copy()
    meps.train(agent, gym.make("meps/InvasionGame-v0"), steps=1000, record_every=1)
    agent.learn(0.0)
    steps = [leaf["step"] for leaf in data_of(agent, tmp_path / "a.html")["leaves"]]
    assert (len(steps), steps[0], steps[-2:]) == (202, 0, [6000, 6001])


def test_suggested_observations_are_whole(defender, tmp_path):
    labels = [each["label"] for each in data_of(defender, tmp_path / "a.html")["observations"]]
    assert len(set(labels)) == 24
    assert all(
        re.fullmatch(r"obs0=\d, obs1=\d, obs2=\d → action=\d \(.*%\)", each) for each in labels
    )


def test_only_observations_that_were_learned_from_are_suggested(tmp_path):
    agent = meps.Agent(meps.Memory([["seen", "unseen"], ["go", "stay"]], io=[(1, 1)]), seed=0)
    agent.act({"seen"})
    agent.learn(-1.0)
    (only,) = data_of(agent, tmp_path / "a.html")["observations"]
    assert only["label"].startswith("seen")


def test_a_mistake_leaves_the_earlier_report(defender, tmp_path):
    (path := tmp_path / "a.html").write_text("earlier")
    with pytest.raises(ValueError, match=r"observations\[0\].*obs2"):
        meps.export.write_report(defender, path, observations=[(1, 2, 30)])
    with pytest.raises(ValueError, match="up to 1,000"):
        meps.export.write_report(defender, path, observations=[(1, 2, 3)] * 1001)
    with pytest.raises(TypeError, match="give a list"):
        meps.export.write_report(defender, path, observations={"obs0=1"})
    assert path.read_text() == "earlier"


def test_a_value_agent_s_page(opened):
    agent = value_agents.trained("Blackjack-v1")
    page = opened(agent)
    assert not re.search("chain|highest h|softmax|Keep to", page.inner_text("body"), re.IGNORECASE)
    page.locator("#slider").fill("2")
    drawn = {(tail - {"always"}, head): lead for (tail, head), lead in edges(page).items()}
    expected = {(r.tail, r.head): r.lead for r in agent.history[2].rules(top=24)}
    assert drawn == pytest.approx(expected, rel=1e-5)

    page.locator("#observation").select_option(index=1)
    seen = agent.seen_observations(240)[10]
    assert page.inner_text("#explanation").split() == str(agent.explain(seen)).split()
    assert len(set(page.locator("#observation option").all_text_contents())) == 24
    assert overlapping_labels(page) == []

    page.locator("#search").fill("obs1=1 action=0")
    found = agent.rules(top=50, containing=["obs1=1", "action=0"])
    assert rules(page) == list(map(told, found))
    cells = page.locator("#rule-table tbody tr").first.locator("td").all_text_contents()
    assert list(map(float, cells[:3])) == pytest.approx(
        [found[0].lead, found[0].h, found[0].support], rel=0.01
    )


def test_a_long_tail_is_folded_and_still_searched(opened):
    agent = value_agents.trained("views")
    page = opened(agent, observations={NASTY: value_agents.Views.views[0]})
    assert page.locator("#observation option").text_content().startswith(NASTY)
    assert page.locator("b").count() == 0
    rule = max(agent.rules(top=None), key=lambda rule: len(rule.tail))
    page.locator("#search").fill(" ".join(rule.tail | rule.head))
    assert "144 more clips" in page.locator("#rule-table summary").text_content()
    page.locator("#rule-table summary").click()
    assert told(rule) in page.inner_text("#rule-table")
