// The strongest hyperedges, at a cost that follows what was learned since they were last asked for.
#pragma once

#include <map>
#include <tuple>

#include "meps/explain/queries.hpp"

namespace meps {

/// Which hyperedges are wanted.
struct EdgeFilter {
    /// Ascending. Each must be in the tail or the head.
    Clips containing;
    /// The pair of layers, if only one is wanted.
    std::optional<std::uint32_t> pair;

    bool operator<(const EdgeFilter& other) const {
        return std::tie(containing, pair) < std::tie(other.containing, other.pair);
    }
};

/// It serves one agent, which has no other.
///
/// For each filter that was asked for, it keeps a heap of rows by a bound on their best hyperedge.
/// Forgetting only moves an h-value towards its initial one, so a bound holds until the row is
/// written. A query renews the bounds of the written rows, and reads rows until no bound is left
/// that could beat its result.
class Ranking {
  public:
    /// The first `top` of known_edges() that pass the filter: by falling lead, times the uses if
    /// there are any; then by falling h, and by tail and head.
    KnownEdges strongest(Agent& agent, const EdgeFilter& filter, std::size_t top);

  private:
    struct Rank {
        double importance, h;
        Index tail;

        /// Whether this comes later.
        bool operator<(const Rank& other) const {
            return std::tie(importance, h, other.tail) < std::tie(other.importance, other.h, tail);
        }
    };

    struct Heap {
        /// A row may have outdated bounds besides the one that holds.
        std::vector<Rank> bounds;
        /// How many there were when each row last had only one.
        std::size_t distinct = 0;
        /// How much of the log of written rows has been taken in.
        std::size_t logged = 0;
    };

    class Reader;

    Heap& updated(Agent& agent, const EdgeFilter& filter, Reader& reader);
    static void drop_repeats(Heap& heap);

    std::map<EdgeFilter, Heap> heaps_;
};

/// Whether known_edges() would list every hyperedge.
bool knows_all_edges(const Agent& agent);

}  // namespace meps
