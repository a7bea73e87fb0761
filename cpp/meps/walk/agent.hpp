// A Projective Simulation agent: it walks on a memory, and learns from rewards.
#pragma once

#include "meps/graph/coupling.hpp"
#include "meps/learning/glow.hpp"
#include "meps/learning/updates.hpp"
#include "meps/walk/sampler.hpp"

namespace meps {

/// A call that throws leaves h-values and glow as they were. Use an agent from one thread at a
/// time.
class Agent {
  public:
    struct State {
        HValues::State h_values;
        Glow::State glow;
        std::vector<double> baselines;
        Path last_path;
        Random::State random{};
    };

    /// One possible step, as the exact queries report it.
    struct Transition {
        Edge edge;
        Clips next;
        bool couples_out;
        double probability;
    };

    Agent(std::shared_ptr<const Memory> memory, const Settings& settings, std::uint64_t seed);
    Agent(std::shared_ptr<const Coupling> coupling, const Settings& settings, std::uint64_t seed);

    const Memory& memory() const { return *memory_; }
    /// Null for an agent that was made from a memory alone.
    const Coupling* coupling() const { return coupling_.get(); }
    const HValues& h_values() const { return h_values_; }
    std::size_t num_layer_pairs() const { return gains_.size(); }
    const Path& last_path() const { return last_path_; }
    /// How far the latest walk came, if it threw.
    std::size_t failed_steps() const { return path_.size(); }

    void reseed(std::uint64_t seed) { random_ = Random(seed, Role::agent); }
    Random& random() { return random_; }

    /// While this is false, `learn` only checks its rewards: nothing is forgotten or counted.
    bool learning() const { return learning_; }
    void set_learning(bool learning) { learning_ = learning; }

    /// Lets hyperedges of the memory glow as if the agent had just walked along them.
    void light(const Path& path);

    /// Walks from `percept` and returns the excited action clips. Heads avoid the `masked` clips.
    Clips deliberate(const Clips& percept, const Clips& masked = {}, const Checkpoint& check = {});

    /// The same through the coupling, which must exist: reads a value for each percept factor and
    /// writes one for each action factor.
    void act(const Value* observation, Value* action, const Clips& masked = {},
             const Checkpoint& check = {}) {
        const Configuration& start = coupling_->percepts().excite(observation, start_);
        if (start.tails.empty() && coupling_->guesses()) {
            coupling_->guess(masked, random_, action);
            path_.clear();
        } else {
            coupling_->couple_out(walk(start, masked, check).clips, path_, action, workspace_.head);
        }
        commit_path();
    }

    /// One update. `rewards` holds one number, or one for each pair of layers.
    void learn(const double* rewards, std::size_t count) {
        if (count != 1 && count != gains_.size()) report_rewards(count);
        for (std::size_t i = 0; i < count; ++i) require_finite("the reward", rewards[i]);
        if (!learning_) return;
        const bool was_rewarded = with_rule(update_, [&](auto rule) {
            bool changes = rule.counts_uses;
            for (std::size_t pair = 0; pair < gains_.size(); ++pair) {
                gains_[pair] =
                    rule.gain(rewards[count == 1 ? 0 : pair], baselines_[pair], baseline_rate_);
                changes |= gains_[pair] != 0;
            }
            h_values_.forget();
            if (!changes) return false;
            glow_.for_each([&](const Edge& edge, double glow) {
                rule.apply(h_values_, edge, gains_[edge.pair], glow);
            });
            return true;
        });
        if (!h_values_.constraints().pins().empty()) restore_pins(was_rewarded);
    }

    void learn(double reward) { learn(&reward, 1); }
    void end_episode() { glow_.clear(); }
    /// Turns to another of several open episodes, each with its own glow. The first is number 0.
    void select_episode(std::size_t index) {
        if (index != episode_) switch_episode(index);
    }

    /// Empty if the memory has no such hyperedge.
    std::optional<double> h(const Clips& tail, const Clips& head) const;

    /// Learning goes on from the new h-value. A pinned hyperedge is pinned to it from now on.
    void set_h(const Edge& edge, double h) { h_values_.set(checked(edge), h); }
    /// For an update rule that counts uses.
    void set_tally(const Edge& edge, Tally tally) { h_values_.set_tally(checked(edge), tally); }
    /// Holds the h-value through learning and forgetting. Pins and bans replace each other, and
    /// are no part of state().
    void pin(const Edge& edge, double h) { h_values_.pin(checked(edge), h); }
    /// Makes the hyperedge irrelevant everywhere. It keeps its h-value.
    void forbid(const Edge& edge) { h_values_.forbid(checked(edge)); }
    void release(const Edge& edge) { h_values_.release(checked(edge)); }

    /// One entry for each relevant hyperedge of `clips`. Changes nothing.
    std::vector<Transition> transitions(const Clips& clips, const Clips& masked = {}) const;

    /// Whether every walk from an observation is one step, within one fan whose heads are all
    /// relevant. A hyperedge's place in its row is then the number of its head.
    bool decides_in_one_step() const;

    State state() const;
    /// Checks `state` and applies it to an agent that has not yet learned. If it throws, the agent
    /// is of no further use.
    void restore(const State& state);

  private:
    template <std::size_t width>
    friend class OneStepPlayer;
    friend class History;
    friend class Ranking;

    struct Resolved {
        Settings settings;
    };
    Agent(const Resolved& resolved, const std::shared_ptr<const Memory>& memory,
          std::uint64_t seed);

    /// Fills path_ and returns the configuration that is coupled out.
    const Configuration& walk(const Configuration& start, const Clips& masked,
                              const Checkpoint& check) {
        path_.clear();
        for (const Configuration* at = &start;;) {
            Edge& edge = path_.emplace_back();
            if (!sampler_.draw(*memory_, h_values_, *at, masked, random_, edge)) {
                if (!at->has_action) report_dead_end(*at, masked);
                path_.pop_back();
                return *at;
            }
            if (path_.size() > unchecked_steps_) check_long_walk(*at, check);
            at = &memory_->advance(*at, edge, workspace_);
            if (at->couples_out) return *at;
        }
    }

    void commit_path() {
        glow_.light(path_.data(), path_.size());
        last_path_.swap(path_);
    }

    const Edge& checked(const Edge& edge) const {
        memory_->edges().require_edge(edge);
        return edge;
    }

    void switch_episode(std::size_t index);
    [[gnu::cold]] void restore_pins(bool was_rewarded);
    void check_long_walk(const Configuration& at, const Checkpoint& check) const;
    [[noreturn]] void report_dead_end(const Configuration& at, const Clips& masked) const;
    [[noreturn]] void report_rewards(std::size_t count) const;

    std::shared_ptr<const Memory> memory_;
    std::shared_ptr<const Coupling> coupling_;
    Update update_;
    bool learning_ = true;
    double baseline_rate_;
    std::size_t walk_limit_, unchecked_steps_;

    HValues h_values_;
    Glow glow_;
    /// By episode. The selected one's place holds a spare.
    std::vector<Glow> waiting_glows_;
    std::size_t episode_ = 0;
    /// By pair of layers.
    std::vector<double> baselines_;
    Path last_path_;
    Random random_;

    Sampler sampler_;
    Configuration start_;
    Memory::Workspace workspace_;
    Path path_;
    std::vector<double> gains_;
};

}  // namespace meps
