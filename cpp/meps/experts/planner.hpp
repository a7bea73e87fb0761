// The active half of an Expert: values of sequences, goals and exploration (Appendices A-C to A-F).
#pragma once

#include "meps/experts/influence.hpp"
#include "meps/experts/temporal_pooler.hpp"

namespace meps::experts {

/// For each channel, what an Expert expects if its next cluster is each of its clusters.
using Goal = std::array<std::vector<double>, channels>;

/// A parent's goal, and where that parent's winner lies in the context.
struct Promise {
    const Goal* goal;
    std::size_t offset;
};

class Planner {
  public:
    /// `acts` is for an Expert that has actuators.
    Planner(const Settings& settings, bool acts, Random random);

    /// Values the believed sequences after an event, and publishes the goal.
    void plan(const Belief& belief, const SequenceTable& table, const Influence& influence,
              const std::vector<Promise>& promises);
    /// After `plan`: at the rate of exploration, aims for a random cluster instead.
    void maybe_explore(const SequenceTable& table);
    /// For a tick with no event. Once frustrated, it aims for a random cluster at each.
    void wait(const SequenceTable& table, bool input_is_new);
    void end();

    const Goal& goal() const { return goal_; }
    /// By believed sequence.
    const std::vector<double>& values(std::size_t channel) const { return values_[channel]; }
    /// The cluster that it is exploring towards, or none.
    Cluster aim() const { return aim_; }
    /// Someone else acts, so the next event says nothing about the aim.
    void drop_aim() { aim_ = none; }

    void reseed(Random random) { random_ = random; }
    void exchange(Archive& archive, std::size_t believed);

  private:
    void explore(const SequenceTable& table);
    /// Leaves each sequence's value under one promise, or under none, in `worth_`.
    void evaluate(const Belief& belief, const SequenceTable& table, const Influence& influence,
                  const Promise* promise, std::size_t channel);
    /// Discounts `worth_` by the chance to take the step into this position.
    void sort(const Belief& belief);
    void step_back(const Belief& belief, const Influence& influence, std::size_t position);

    Settings settings_;
    bool acts_;
    Random random_;
    Goal goal_;
    std::array<std::vector<double>, channels> values_;
    Cluster aim_ = none;
    std::uint64_t waited_ = 0;

    /// The believed sequences in lexicographic order, where those with one beginning are
    /// neighbours.
    std::vector<std::uint32_t> order_;
    /// By sequence: how many clusters it shares with the start of the one before it in that order.
    std::vector<std::uint32_t> shared_;
    std::vector<std::uint64_t> keys_;
    std::vector<double> worth_;
    /// By cluster, and all 0 between uses.
    std::vector<double> mass_, weighted_;
};

}  // namespace meps::experts
