#include "meps/run/population.hpp"

namespace meps {
namespace {

void play_episode(const std::vector<Seat*>& seats, Task& task, std::vector<Recorder>& recorders,
                  const WorkerStatus& status) {
    std::size_t player = 0, turns = 0;
    const Value* action = nullptr;
    Outcome outcome{0, false, false};
    const auto pass_on = [&] {
        outcome = task.step(action);
        player = player + 1 == seats.size() ? 0 : player + 1;
    };
    for (; !outcome.terminated && !outcome.truncated; ++turns, pass_on()) {
        status.check();
        const bool has_acted = turns >= seats.size();
        if (has_acted) recorders[player].step(outcome.reward, task.layer_rewards());
        action = seats[player]->take_turn(task, has_acted ? &outcome.reward : nullptr);
    }
    for (std::size_t left = seats.size();; pass_on()) {
        if (player < turns) {
            recorders[player].step(outcome.reward, task.layer_rewards());
            recorders[player].end_episode();
            seats[player]->end_episode(task, outcome.reward, !outcome.terminated);
        }
        if (--left == 0) return;
    }
}

}  // namespace

std::vector<Record> train_population(const std::vector<Seat*>& seats, Task& task,
                                     std::uint64_t episodes, const Progress& progress) {
    if (seats.empty()) refuse("a population needs a player");
    std::vector<Recorder> recorders(seats.size(), Recorder(Plan{unlimited, episodes}));
    const auto work = [&](WorkerStatus& status) {
        for (std::uint64_t episode = 0; episode < episodes; ++episode, status.advance()) {
            if (episode > 0) task.reset();
            play_episode(seats, task, recorders, status);
        }
    };
    run_workers(1, work, progress);
    std::vector<Record> records;
    for (Recorder& recorder : recorders) records.push_back(recorder.take());
    return records;
}

}  // namespace meps
