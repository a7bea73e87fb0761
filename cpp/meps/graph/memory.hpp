// A hypergraph with the rules for moving excitations on it. It holds no h-values.
#pragma once

#include <memory>

#include "meps/graph/edges.hpp"

namespace meps {

enum class Walk {
    /// Inductive Bias 1: any tail within the configuration; the other excitations stay.
    free,
    /// 2FF: the same, on hyperedges that feed forward.
    feed_forward,
    /// 2SF: only tails in the shallowest excited layer.
    shallow_first,
    /// 2DP: the head is the whole next configuration.
    discard_passive,
    /// Definition 5: the tail is the whole configuration.
    standard,
};

/// Whether a walk ends with its first excited action clip, or once all excitations are on them.
enum class CoupleOut { first, all };

/// Excited clips, with what follows from them whatever the h-values are.
struct Configuration {
    Clips clips;
    /// Left empty where a walk ends.
    std::vector<Index> tails;
    bool has_action = false;
    bool couples_out = false;
};

/// Configurations that recur are worked out once, in tables with these limits.
inline constexpr Index max_tabled_configurations = 1 << 14;
inline constexpr std::size_t max_tabled_tails = 1 << 18;

/// Immutable, and shared by all the agents of an ensemble.
class Memory {
  public:
    /// Space for configurations that are in no table. Each walker needs its own.
    struct Workspace {
        Configuration next;
        Clips tail, head, passive;
    };

    /// With `exclusive`, a hyperedge that would put a second excitation on a clip is irrelevant;
    /// without, the two merge (Remark 8).
    Memory(std::shared_ptr<const Edges> edges, const Clips& actions, Walk walk = Walk::free,
           CoupleOut couple_out = CoupleOut::first, bool exclusive = false);

    const Edges& edges() const { return *edges_; }
    Walk walk() const { return walk_; }
    Clips tail(const Edge& edge) const;
    Clips head(const Edge& edge) const;
    bool is_action(Clip clip) const { return is_action_[clip]; }
    bool may_repeat_edges() const { return !(replaces_ && edges_->feeds_forward()); }
    /// Whether a head can be irrelevant although its tail is relevant and nothing is masked.
    bool filters_heads() const { return exclusive_ || edges_->num_void_loops() > 0; }

    /// Whether every hyperedge ends a walk that began off the action clips.
    bool ends_in_one_step() const;

    /// Says from its clips whether a configuration has an action and couples out. Clears its tails.
    void classify(Configuration& configuration) const;
    /// Fills in the rest of a configuration from which a walk starts, given its clips.
    void start(Configuration& configuration) const;
    /// The same for clips that have yet to be checked.
    Configuration start_at(const Clips& clips) const;
    /// Like start(), but returns false instead of finding more than `limit` tails.
    bool try_start(Configuration& configuration, std::size_t limit) const;

    const Clips& head_clips(Index head, Clips& spare) const {
        if (!heads_.empty()) return heads_[head].clips;
        edges_->head(head, spare);
        return spare;
    }

    /// Takes `edge`. Where the walk ends, passive excitations off the action clips may be left out.
    /// `from` may be the result of the previous call with the same workspace.
    const Configuration& advance(const Configuration& from, const Edge& edge,
                                 Workspace& workspace) const {
        if (!heads_.empty()) {
            const Configuration& head = heads_[edge.head];
            if (replaces_ || (ends_at_first_ && head.has_action && !from.has_action)) return head;
        }
        return advance_untabled(from, edge, workspace);
    }

    /// Takes `edge` in full, into workspace.next, without looking for the next tails.
    void apply(const Clips& from, const Edge& edge, Workspace& workspace) const;

    /// The clips that a head out of `tail` must avoid: the masked, and the occupied if exclusive.
    void blocked_clips(const Clips& from, const Clips& tail, const Clips& masked,
                       Clips& blocked) const;
    bool is_relevant(const Clips& tail, const Clips& head, const Clips& blocked) const;

  private:
    const Configuration& advance_untabled(const Configuration& from, const Edge& edge,
                                          Workspace& workspace) const;
    void table_heads();

    std::shared_ptr<const Edges> edges_;
    std::vector<std::uint8_t> is_action_;
    Walk walk_;
    bool ends_at_first_;
    /// Whether the head is the whole next configuration.
    bool replaces_;
    bool exclusive_;
    /// By head, or empty.
    std::vector<Configuration> heads_;
};

}  // namespace meps
