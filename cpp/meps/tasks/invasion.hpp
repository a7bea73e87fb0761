// The invasion games. One round is one episode.
#pragma once

#include "meps/walk/task.hpp"

namespace meps {

/// The attacker shows a uniformly random value of each observable.
class Invasion : public Task {
  public:
    void reset() final;
    bool is_bandit() const final { return true; }

  protected:
    Invasion(std::vector<Range> observables, Value doors);

  private:
    [[gnu::noinline]] void draw_each();

    /// Their number, or 0 if one random word is too little for an observation.
    Index percepts_ = 1;
};

/// Two signs, two doors: the door that the sign shows pays 1, and the other 0.
class PlainInvasion final : public Invasion {
  public:
    PlainInvasion() : Invasion({{0, 2}}, 2) {}
    std::unique_ptr<Task> clone() const override { return std::make_unique<PlainInvasion>(*this); }
    Outcome step(const Value* action) override;
};

/// Section V.1: the door (first + second observable) mod `doors` pays 1, and any other -10.
class DistractedInvasion final : public Invasion {
  public:
    explicit DistractedInvasion(Value values = 10, Value distractors = 1, Value doors = 2);
    std::unique_ptr<Task> clone() const override {
        return std::make_unique<DistractedInvasion>(*this);
    }
    Outcome step(const Value* action) override;
};

/// Section V.2: the first observable announces a door, and an odd sum makes that a lie.
class DeceptiveInvasion final : public Invasion {
  public:
    DeceptiveInvasion() : Invasion({{0, 10}, {10, 4}, {0, 10}}, 10) {}
    std::unique_ptr<Task> clone() const override {
        return std::make_unique<DeceptiveInvasion>(*this);
    }
    Outcome step(const Value* action) override;
};

}  // namespace meps
