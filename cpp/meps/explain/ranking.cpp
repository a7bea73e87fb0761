#include "meps/explain/ranking.hpp"

#include <algorithm>
#include <unordered_set>

namespace meps {
namespace {

/// Rows that the heaps of all filters may hold together, as a multiple of the agent's.
constexpr std::size_t most_copies = 16;
constexpr std::size_t most_filters = 4096, slack = 1024;

bool has_own_h(const Agent& agent) { return !agent.memory().edges().initial_h().empty(); }

}  // namespace

/// Finds the known hyperedges of a row that pass a filter.
class Ranking::Reader {
  public:
    Reader(const Agent& agent, const EdgeFilter& filter)
        : h_values_(agent.h_values()),
          edges_(agent.memory().edges()),
          filter_(filter),
          rivals_(agent) {}

    /// Calls visit(rank, head, entry) for each. Returns a bound on their ranks, if there are
    /// any, that holds until the row is written.
    template <class Visit>
    std::optional<Rank> read(Index tail, Visit visit) {
        const Rows& rows = h_values_.rows();
        const Row& row = rows[tail];
        if (filter_.pair && rows.fan(row).pair != *filter_.pair) return std::nullopt;
        find_lacking(tail);
        rivals_.read(tail);
        std::optional<Rank> bound;
        for (std::size_t at = row.sparse; at < row.size; ++at) {
            const Index head = rows.head(row, at);
            if (!rivals_.is_known(at) || !holds_lacking(head)) continue;
            const double uses = std::max(h_values_.tally(row, at).uses, 1.0);
            visit(Rank{uses * rivals_.lead(at), rivals_.h(at), tail}, head, at);
            const Rank highest{uses * rivals_.highest_lead(at), rivals_.highest_h(at), tail};
            if (!bound || *bound < highest) bound = highest;
        }
        return bound;
    }

    std::optional<Rank> bound(Index tail) {
        return read(tail, [](const Rank&, Index, std::size_t) {});
    }

  private:
    void find_lacking(Index tail) {
        if (filter_.containing.empty()) return;
        edges_.tail(tail, clips_);
        lacking_.clear();
        for (const Clip clip : filter_.containing)
            if (!holds(clip)) lacking_.push_back(clip);
    }

    bool holds_lacking(Index head) {
        if (lacking_.empty()) return true;
        edges_.head(head, clips_);
        return std::all_of(lacking_.begin(), lacking_.end(),
                           [&](Clip clip) { return holds(clip); });
    }

    bool holds(Clip clip) const {
        return std::find(clips_.begin(), clips_.end(), clip) != clips_.end();
    }

    const HValues& h_values_;
    const Edges& edges_;
    const EdgeFilter& filter_;
    Rivals rivals_;
    /// The wanted clips that the present tail does not hold.
    Clips lacking_;
    Clips clips_;
};

Ranking::Heap& Ranking::updated(Agent& agent, const EdgeFilter& filter, Reader& reader) {
    Rows& rows = agent.h_values_.rows_;
    if (!rows.logs_writes()) heaps_.clear();
    const std::vector<Index>& written = rows.written();

    if (const auto found = heaps_.find(filter); found != heaps_.end()) {
        Heap& heap = found->second;
        for (; heap.logged < written.size(); ++heap.logged) {
            if (const auto bound = reader.bound(written[heap.logged])) {
                heap.bounds.push_back(*bound);
                std::push_heap(heap.bounds.begin(), heap.bounds.end());
            }
        }
        if (heap.bounds.size() > 2 * heap.distinct + slack) drop_repeats(heap);
        return heap;
    }

    const Index count =
        has_own_h(agent) ? agent.memory().edges().num_tails() : rows.changed().size();
    std::size_t held = 0;
    for (const auto& each : heaps_) held += each.second.bounds.size();
    if (heaps_.size() >= most_filters || held > most_copies * (count + slack)) heaps_.clear();
    Heap heap;
    for (Index i = 0; i < count; ++i)
        if (const auto bound = reader.bound(has_own_h(agent) ? i : rows.changed()[i]))
            heap.bounds.push_back(*bound);
    std::make_heap(heap.bounds.begin(), heap.bounds.end());
    heap.distinct = heap.bounds.size();
    heap.logged = written.size();
    return heaps_[filter] = std::move(heap);
}

void Ranking::drop_repeats(Heap& heap) {
    std::vector<Rank>& bounds = heap.bounds;
    // Each row keeps its highest, which is a bound whichever of them is the latest.
    std::sort(bounds.begin(), bounds.end(), [](const Rank& a, const Rank& b) {
        return a.tail != b.tail ? a.tail < b.tail : b < a;
    });
    const auto same_row = [](const Rank& a, const Rank& b) { return a.tail == b.tail; };
    bounds.erase(std::unique(bounds.begin(), bounds.end(), same_row), bounds.end());
    std::make_heap(bounds.begin(), bounds.end());
    heap.distinct = bounds.size();
}

KnownEdges Ranking::strongest(Agent& agent, const EdgeFilter& filter, std::size_t top) {
    if (top == 0) return {};
    struct Found {
        Rank rank;
        Index head;
        std::size_t at;
    };
    const auto precedes = [](const Found& a, const Found& b) {
        return b.rank < a.rank || (!(a.rank < b.rank) && a.head < b.head);
    };
    // A heap with the weakest in front.
    std::vector<Found> best;
    const auto offer = [&](const Rank& rank, Index head, std::size_t at) {
        const Found found{rank, head, at};
        if (best.size() == top) {
            if (!precedes(found, best.front())) return;
            std::pop_heap(best.begin(), best.end(), precedes);
            best.pop_back();
        }
        best.push_back(found);
        std::push_heap(best.begin(), best.end(), precedes);
    };

    try {
        Reader reader(agent, filter);
        std::vector<Rank>& bounds = updated(agent, filter, reader).bounds;
        std::vector<Rank> renewed;
        std::unordered_set<Index> seen;
        while (!bounds.empty() && (best.size() < top || best.front().rank < bounds.front())) {
            const Index tail = bounds.front().tail;
            std::pop_heap(bounds.begin(), bounds.end());
            bounds.pop_back();
            if (!seen.insert(tail).second) continue;
            if (const auto bound = reader.read(tail, offer)) renewed.push_back(*bound);
        }
        for (const Rank& bound : renewed) {
            bounds.push_back(bound);
            std::push_heap(bounds.begin(), bounds.end());
        }
    } catch (...) {
        // Out of memory. A heap that has lost a row would give wrong answers from now on.
        heaps_.clear();
        throw;
    }

    std::sort_heap(best.begin(), best.end(), precedes);
    KnownEdges known;
    // A wide row may hold many of them, and is read only once.
    std::map<Index, Rivals> rows;
    for (const Found& each : best) {
        const auto [place, is_new] = rows.try_emplace(each.rank.tail, agent);
        if (is_new) place->second.read(each.rank.tail);
        known.add(agent.h_values(), place->second, each.rank.tail, each.at);
    }
    return known;
}

bool knows_all_edges(const Agent& agent) {
    if (has_own_h(agent)) return true;
    const Edges& edges = agent.memory().edges();
    const HValues& h_values = agent.h_values();
    const Rows& rows = h_values.rows();
    if (rows.changed().size() < edges.num_tails()) return false;
    // Void loops are entries too, and never learn.
    Index unknown = 0;
    Rivals rivals(agent);
    for (const Index tail : rows.changed()) {
        if (unknown > edges.num_void_loops()) return false;
        const Row& row = rows[tail];
        unknown += rows.fan(row).width;
        rivals.read(tail);
        for (std::size_t at = row.sparse; at < row.size; ++at) unknown -= rivals.is_known(at);
    }
    return unknown <= edges.num_void_loops();
}

}  // namespace meps
