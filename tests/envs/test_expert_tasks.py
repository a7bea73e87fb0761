import numpy as np
import pytest

from meps.envs import PicturedInvasionGame, RaceTrack, TeleportGrid


def test_the_teleport_grid_pays_what_it_says():
    env = TeleportGrid()
    moves, pay = np.zeros((13, 4, 13)), np.zeros((13, 4))
    for cell, action in np.ndindex(13, 4):
        env._task.move_to(cell)
        landed, pay[cell, action], *_ = env.step(action)
        moves[cell, action] = 1 / 13 if pay[cell, action] else np.eye(13)[landed]

    def gain(policy):
        chain = np.einsum("ca,can->cn", policy, moves)
        return np.linalg.matrix_power(chain, 10**5)[0] @ (policy * pay).sum(axis=1)

    values = np.zeros(13)
    for _ in range(13):
        values = (worth := np.where(pay, pay, 0.9 * moves @ values)).max(axis=1)
    assert gain(np.full((13, 4), 0.25)) == pytest.approx(0.79, abs=0.005)
    assert gain(np.eye(4)[worth.argmax(axis=1)]) == pytest.approx(20)


def drive(env, steer, seed):
    env.reset(seed=seed)
    rewards, is_over = [], False
    while not is_over:
        _, reward, terminated, truncated, _ = env.step(steer())
        rewards.append(reward)
        is_over = terminated or truncated
    return rewards


def test_the_teacher_finishes_every_lap_and_a_car_that_goes_straight_none():
    env = RaceTrack()
    for seed in range(10):
        assert drive(env, env.teacher, seed) == [1] * 500
        assert drive(env, lambda: [0.0], seed)[-1] == -10


def test_steering_right_moves_the_road_to_the_left():
    def middle(steering):
        env = RaceTrack()
        env.reset(seed=0)
        row = env.step([steering])[0][2]
        return row @ np.arange(16) / row.sum()

    assert middle(1) < middle(0) < middle(-1)


def test_the_door_follows_from_the_first_two_pictured_digits():
    env, doors = PicturedInvasionGame(noise=0), {}
    env.reset(seed=0)
    for _ in range(2000):
        shown = tuple(digit.tobytes() for digit in np.hsplit(env.reset()[0], 3))
        reward = env.step(0)[1]
        assert doors.setdefault(shown[:2], reward) == reward
    assert sorted(doors.values()) == [-10] * 50 + [1] * 50
