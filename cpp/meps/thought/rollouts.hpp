// The training loop of a linear agent in a finite thought MDP.
#pragma once

#include "meps/thought/finite_mdp.hpp"
#include "meps/thought/linear_agent.hpp"
#include "meps/thought/thought_graph.hpp"
#include "meps/walk/record.hpp"
#include "meps/walk/workers.hpp"

namespace meps::thought {

/// What becomes of an agent that keeps thinking.
struct Patience {
    /// One more thought in a row truncates the episode, and earns `cutoff_reward`.
    std::uint64_t max_thoughts = unlimited;
    double cutoff_reward = 0;
    /// Whether that thought is masked.
    bool masks = false;
};

struct Rollouts {
    Record record;
    /// By episode, for the latest `kept_shares` at least.
    std::vector<double> thought_shares;
    bool was_cut_off = false;
};

inline constexpr std::size_t kept_shares = 1'000'000;

/// Trains from `state`, which the caller has drawn. The agent's last actions are the thought
/// actions. `progress` counts episodes if the plan limits them, and else steps.
Rollouts train(LinearAgent& agent, const FiniteMdp& mdp, ThoughtGraph& graph, std::uint32_t state,
               const std::function<double()>& uniform, const Patience& patience, const Plan& plan,
               const Progress& progress = {});

}  // namespace meps::thought
