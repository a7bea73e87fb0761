// Questions about an agent's walks and h-values. None changes the agent or its random stream.
#pragma once

#include "meps/explain/rivals.hpp"

namespace meps {

/// The clips that bear on a question about walks.
struct Focus {
    /// Heads avoid these.
    Clips masked;
    /// The clips off the action layer that count towards the action if a head holds them.
    Clips hidden;
};

/// A step, reduced to what bears on the action.
struct Branch {
    /// The hidden clips of the head.
    Clips seen;
    /// The next configuration or, if it is coupled out, its action clips.
    Clips next;
    bool couples_out;
    double probability;
    Edge edge;
};

/// The steps from `clips`, with equal ones summed; `edge` is one of the sum's. Returns nothing if
/// they are too many to list.
std::optional<std::vector<Branch>> branches(const Agent& agent, const Clips& clips,
                                            const Focus& focus);

/// The same, but of equal steps it lists the likeliest `count` hyperedges one by one.
std::optional<std::vector<Branch>> likeliest_branches(const Agent& agent, const Clips& clips,
                                                      const Focus& focus, std::size_t count);

/// The probability of each step of `path`, for a walk from `percept` that has taken those before.
std::vector<double> step_probabilities(const Agent& agent, const Clips& percept,
                                       const Clips& masked, const Path& path);

/// Equal walks among those that were drawn.
struct DrawnWalk {
    /// The excited action clips at the end, and the hidden clips on the way. Empty if it failed.
    Clips readout;
    /// Empty if it failed, or had more than longest_drawn_path steps.
    Path path;
    std::size_t count;
};

inline constexpr std::size_t longest_drawn_path = 100;

/// Draws up to `walks` walks with a copy of the agent and a fixed seed, and stops early once they
/// have taken `steps` steps. A walk that gives no action throws, unless failures are `tolerated`.
std::vector<DrawnWalk> draw_walks(const Agent& agent, const Clips& percept, const Focus& focus,
                                  std::size_t walks, std::size_t steps, bool tolerated,
                                  const Checkpoint& check = {});

/// Columns with an entry for each hyperedge that is known, in the sense of Rivals::is_known.
struct KnownEdges {
    std::vector<Index> tails, heads;
    /// Uses and successes are 0 unless the agent counts them.
    std::vector<double> h, uses, successes;
    /// As Rivals defines them.
    std::vector<double> leads, probabilities;

    /// Appends an entry of the row that `rivals` has read.
    void add(const HValues& h_values, Rivals& rivals, Index tail, std::size_t at);
};

KnownEdges known_edges(const Agent& agent);

/// The exact distribution over heads, for a coupled agent whose hyperedges all end the walk and
/// form one fan. It spares a table of cases the general query's cost for each hyperedge.
class HeadDistribution {
  public:
    /// `agent` must outlive this, and stay unchanged.
    explicit HeadDistribution(const Agent& agent);

    /// By head; all 0 if the observation excites no tail. Invalidated by the next call.
    const std::vector<double>& operator()(const Value* observation);

  private:
    const Agent& agent_;
    Configuration spare_;
    std::vector<double> h_, weights_, probabilities_;
};

}  // namespace meps
