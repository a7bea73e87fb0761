"""The tutorial's task, with an action and a reward that hold only the remedy."""

import gymnasium as gym
import numpy as np

import meps

SYMPTOMS = ["dim lights", "squeal", "hot gauge", "smell", "mud"]
CAUSES = ["worn belt", "coolant leak", "bad wiring", "stuck brake"]
REMEDIES = ["new belt", "seal hose", "rewire", "free caliper"]
SIGNS = [(0, 1), (2, 3), (0, 2), (1, 3)]


def car(fault, mud):
    shown = np.zeros(5, np.int8)
    shown[[*SIGNS[fault]]], shown[4] = 1, mud
    return shown


CARS = [(fault, car(fault, mud)) for fault in range(4) for mud in range(2)]


class Garage(gym.Env):
    observation_space = gym.spaces.MultiBinary(5)
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.fault, self.shown = CARS[self.np_random.integers(len(CARS))]
        return self.shown, {}

    def step(self, action):
        return self.shown, 1.0 if action == self.fault else -1.0, True, False, {}


def mechanic(seed=0, bodies=2, **options):
    layers = [
        [meps.SomeOf("symptom", SYMPTOMS)],
        [meps.OneOf("cause", CAUSES)],
        [meps.OneOf("remedy", REMEDIES)],
    ]
    io = [[(size, 1) for size in range(1, bodies + 1)], [(1, 1)]]
    memory = meps.Memory(layers, io=io, walk="discard_passive")
    options = {"policy": meps.Softmax(0.2)} | options
    return meps.Agent(memory, coupling=meps.Coupling(Garage()), seed=seed, **options)


def lessons(cars=CARS):
    return [(shown, fault, f"cause={CAUSES[fault]}") for fault, shown in cars]


def right_remedy(agent):
    return np.mean([agent.action_probabilities(shown).get(fault, 0) for fault, shown in CARS])


def right_cause(agent):
    return np.mean(
        [
            agent.step_probabilities(shown)[frozenset({f"cause={CAUSES[fault]}"})]
            for fault, shown in CARS
        ]
    )


def episodes_to_learn(agent, seed, most=3000, chunk=10):
    """Train until 95% of the cars would get the right remedy."""
    for done in range(0, most, chunk):
        if right_remedy(agent) >= 0.95:
            return done
        meps.train(agent, Garage(), episodes=chunk, seed=seed * most + done)
    return most


def shown_cars(seed, count):
    return [CARS[each] for each in np.random.default_rng(seed).integers(len(CARS), size=count)]
