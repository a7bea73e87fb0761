"""`meps.distil`, and the short policy that it returns."""

import copy
import json
import pickle
import runpy

import gymnasium as gym
import numpy as np
import pytest

import meps
from short_policies import Ward, cases, triage

QUICK = {"steps": 20_000, "seed": 0}


def spelt(policy):
    return [(*sorted(rule.tail), *rule.head) for rule in policy.rules(top=None)]


def test_a_hand_written_threshold_is_recovered():
    def teacher(observation):
        return 2 if observation[1] >= 0.0013 or observation[0] < -0.95 else 0

    short = meps.distil(teacher, gym.make("MountainCar-v0"), steps=200_000, seed=0)
    assert spelt(short) == [
        ("position>=-0.95", "velocity<0.0013", "action=left"),
        ("action=right",),
    ]
    assert short.comparison.agreement == 1
    assert short.comparison.mean == short.comparison.teacher_mean


def test_reals_integers_and_labels_get_their_kinds_of_clips():
    short = meps.distil(Ward.right, Ward(), **QUICK)
    assert spelt(short)[0] == ("fever>=39.5", "skin!=green", "action=icu")
    assert "pain=[4, 7]" in str(short.rules())
    assert len(short.rules()) <= 4
    assert all(short.act(case) == Ward.right(case) for case in cases(300))
    assert sum(rule.share for rule in short.rules()) == pytest.approx(1)


@pytest.mark.parametrize("most", [1, 2, 3])
def test_it_keeps_to_the_number_of_rules(most):
    short = meps.distil(Ward.right, Ward(), max_rules=most, steps=2000, seed=0)
    assert len(short.rules(top=None)) == most
    assert short.comparison.mean < short.comparison.teacher_mean == 1


def test_the_command_s_exported_policy_solves_a_task(meps_command):
    status, out, _ = meps_command("train", "MountainCar-v0", "--rules", 8, "--seed", 41, "--json")
    found = json.loads(out)
    assert status == 0
    assert len(found["rules"]) <= 8
    assert found["random_return"] == -200
    assert all(len(rule["tail"]) <= 4 for rule in found["rules"])
    assert meps_command("export", found["file"], "--format", "python", "--out", "p.py")[0] == 0
    act, env, earned = runpy.run_path("p.py")["act"], gym.make("MountainCar-v0"), 0
    for seed in range(50):
        observation, ends = env.reset(seed=seed)[0], False
        while not ends:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            earned, ends = earned + reward, terminated or truncated
    assert min(earned / 50, found["mean_return"]) >= -105


def test_the_result_is_the_same_in_python_and_leaves_the_teacher_alone():
    env = gym.make("FrozenLake-v1")
    teacher = meps.ValueAgent.for_env(env, seed=0)
    meps.train(teacher, env, steps=30_000, seed=0, use_mask=False)
    before = pickle.dumps(teacher.file_state()["learned"])
    native, slow = (meps.distil(teacher, each, **QUICK) for each in (env, gym.Wrapper(env)))
    assert (native.rules(), native.comparison) == (slow.rules(), slow.comparison)
    assert pickle.dumps(teacher.file_state()["learned"]) == before


def test_a_walk_agent_teaches_under_masks():
    env = gym.make("Taxi-v4")
    teacher = meps.Agent.for_env(env, seed=0)
    meps.train(teacher, env, steps=3000, seed=0, use_mask=True)
    short = meps.distil(teacher, env, use_mask=True, steps=5000, seed=0)
    # Only a masked action costs more than 1.
    assert short.trained_in == ("Taxi-v4", True)
    assert short.comparison.mean >= -200


def test_a_model_is_asked_in_batches_through_its_scaling():
    class Model:
        calls = 0

        def get_vec_normalize_env(self):
            return self

        def normalize_obs(self, batch):
            return batch - 0.01

        def predict(self, batch, deterministic=False):
            assert deterministic
            self.calls += len(batch) > 1
            return 2 * (batch[:, 1] >= 0), None

    model = Model()
    short = meps.distil(model, gym.make("MountainCar-v0"), **QUICK)
    assert {clip[:13] for rule in short.rules() for clip in rule.tail} <= {
        "velocity>=0.0",
        "velocity<0.01",
    }
    assert model.calls
    assert short.act([0, 0.009]) == 0
    assert short.act([0, 0.011]) == 2


def test_continuous_actions_get_levels():
    env = gym.make("MountainCarContinuous-v0")
    short = meps.distil(lambda seen: [0.9 if seen[1] >= 0 else -5], env, **QUICK)
    assert [short.act([0, v]).tolist() for v in (-0.01, 0.01)] == [[-1], [1]]


def test_an_agent_that_remembers_sees_whole_episodes():
    class Counter(meps.ValueAgent):
        """Goes right at the second step of an episode, and else up."""

        remembers_observations, steps = True, 0

        def act(self, observation, *, mask=None):
            self.steps += 1
            return int(self.steps == 2)

        def end_episode(self, observation=None, *, truncated=False):
            self.steps = 0

    env = gym.make("CliffWalking-v1")
    short = meps.distil(Counter.for_env(env), env, steps=2000, max_episode_steps=4, seed=0)
    assert [short.act(cell) for cell in (36, 24, 25, 13)] == [0, 1, 0, 0]


def test_names_come_from_the_user_or_the_environment_but_not_through_a_changing_wrapper():
    def names(env, **given):
        short = meps.distil(lambda seen: 2 * int(seen[1] >= 0), env, steps=100, seed=0, **given)
        rule = short.rules()[0]
        return min(rule.tail).partition(">")[0].partition("<")[0], *(r.head for r in short.rules())

    env = gym.make("MountainCar-v0")
    assert set(names(env)) == {"velocity", frozenset({"action=left"}), frozenset({"action=right"})}
    assert "v" in names(env, names=["x", "v"])
    assert {"action=c"} in names(env, action_names=list("abc"))
    assert "obs1" in names(gym.wrappers.TransformObservation(env, lambda seen: -seen, None))
    env.unwrapped.observation_names = ["place", "speed"]
    assert "speed" in names(env)


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        (3, {}, "the teacher is 3; give an agent"),
        (lambda case: 7, {}, "the teacher chose no action of the environment: action is 7"),
        (lambda case: None, {}, "the teacher chose no action"),
        (lambda case, mask: 0, {}, "needs a mask; distil with use_mask=True"),
        (Ward.right, {"max_rules": 101}, "max_rules is 101"),
        (Ward.right, {"names": ["a", "a", "b"]}, "give 3 different names"),
        (Ward.right, {"action_names": list("abc")}, "with no labels"),
        (Ward.right, {"use_mask": True}, "no 'action_mask'"),
        (meps.ValueAgent.for_env(gym.make("CartPole-v1")), {}, "made for another environment"),
    ],
)
def test_bad_input_is_refused(teacher, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        meps.distil(teacher, Ward(), **options)


def test_a_short_policy_is_an_ordinary_frozen_agent(tmp_path):
    short = triage(["temperature", "pain", "skin"])
    short.forbid({"pain>=10"}, "home")
    short.save(tmp_path / "short.meps")
    twins = [meps.load(tmp_path / "short.meps"), pickle.loads(pickle.dumps(short)), short.copy()]
    for twin in [*twins, copy.deepcopy(short)]:
        assert (twin.rules(), twin.edits, twin.comparison) == (
            short.rules(),
            short.edits,
            short.comparison,
        )
        assert [twin.act(case) for case in cases(99)] == [short.act(case) for case in cases(99)]
    assert meps.train(triage(), Ward(), steps=99, seed=0).rewards.all()
    assert meps.evaluate(triage(), Ward(), best=False, seed=0).mean == 1
    meps.export.write_report(short, tmp_path / "short.html", observations=cases(2))
    meps.export.write_hif(short, tmp_path / "short.json")
    assert meps.plot.memory(short).texts
    assert [rule.head for rule in short.rules(containing="temperature")] == [{"action=icu"}]
    with pytest.raises(ValueError, match="does not learn from rewards"):
        short.learning = True


def test_it_explains_itself_by_the_rules_that_apply_and_takes_its_labels_back():
    short, case = triage(), {"fever": np.float32(40), "pain": 5, "skin": 0}
    found = short.explain(case)
    assert str(found).splitlines()[2:] == [
        "It takes action=icu. These rules apply",
        "  decides  if fever>=39.5 and skin!=green -> action=icu",
        "     also  if pain=[4, 7] -> action=ward",
        "     also  otherwise -> action=home",
    ]
    assert short.explain(found.percept, action=found.action) == found
    assert short.act(found.percept, mask={"action=home", "ward"}) == 1
