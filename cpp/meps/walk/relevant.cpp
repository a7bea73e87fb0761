#include "meps/walk/relevant.hpp"

namespace meps {

/// The heads of a sparse row that avoid the blocked clips, ranked so that they need no listing.
class RelevantEdges::Bundle {
  public:
    Bundle(const RelevantEdges& owner, Index tail)
        : edges_(owner.memory_.edges()),
          rows_(owner.h_values_.rows()),
          tail_(tail),
          fan_(edges_.fan_of(tail)),
          blocked_(blocked_for(owner)),
          heads_(edges_.ranked_heads(fan_)->without(blocked_)) {
        if (edges_.num_void_loops() == 0) return;
        const auto is_blocked = [&](Clip clip) {
            return std::binary_search(blocked_.begin(), blocked_.end(), clip);
        };
        if (std::none_of(clips_.begin(), clips_.end(), is_blocked))
            loop_ = edges_.find_head(fan_, clips_);
    }

    Index num_ranks() const { return heads_.count(); }
    Index num_edges() const { return heads_.count() - loop_.has_value(); }

    /// The head of that rank, unless it has been changed or makes no hyperedge.
    std::optional<Index> unchanged_head(Index rank) {
        heads_.unrank(rank, clips_);
        for (Clip& clip : clips_)
            for (const Clip gap : blocked_) clip += gap <= clip;
        const Index head = edges_.find_head(fan_, clips_).value();
        if (head == loop_ || rows_.position(rows_[tail_], tail_, head) != 0) return std::nullopt;
        return head;
    }

  private:
    Clips blocked_for(const RelevantEdges& owner) {
        Clips blocked;
        edges_.tail(tail_, clips_);
        owner.memory_.blocked_clips(owner.from_.clips, clips_, owner.masked_, blocked);
        return blocked;
    }

    const Edges& edges_;
    const Rows& rows_;
    Index tail_;
    std::uint32_t fan_;
    Clips clips_, blocked_;
    Subsets heads_;
    std::optional<Index> loop_;
};

RelevantEdges::RelevantEdges(const Memory& memory, const HValues& h_values,
                             const Configuration& from, const Clips& masked)
    : memory_(memory), h_values_(h_values), from_(from), masked_(masked) {
    for (const Index tail : from.tails) collect(tail);
    set_probabilities(h_values.policy(), candidates_);
}

void RelevantEdges::collect(Index tail) {
    const Row& row = h_values_.rows()[tail];
    const Fan& fan = h_values_.rows().fan(row);
    const double beta = h_values_.beta(row);
    if (memory_.filters_heads()) memory_.edges().tail(tail, tail_);
    memory_.blocked_clips(from_.clips, tail_, masked_, blocked_);

    Index listed = 0;
    for (std::size_t at = row.sparse; at < row.size; ++at) {
        const Index head = h_values_.rows().head(row, at);
        if (!memory_.is_relevant(tail_, memory_.head_clips(head, head_), blocked_)) continue;
        ++listed;
        if (!h_values_.constraints().forbids(tail, head))
            candidates_.push_back({{{h_values_.h(row, at), beta}}, {tail, head, fan.pair}, false});
    }
    if (!row.sparse) return;
    const Index unchanged = Bundle(*this, tail).num_edges() - listed;
    if (unchanged > 0)
        candidates_.push_back({{{row.h()[0], beta}, unchanged}, {tail, 0, fan.pair}, true});
}

WideIndex RelevantEdges::count() const {
    WideIndex count = 0;
    for (const Candidate& each : candidates_) count += each.count;
    return count;
}

double RelevantEdges::probability(const Edge& edge) const {
    if (h_values_.constraints().forbids(edge.tail, edge.head)) return 0;
    Clips tail, head, blocked;
    memory_.edges().tail(edge.tail, tail);
    memory_.blocked_clips(from_.clips, tail, masked_, blocked);
    if (!memory_.is_relevant(tail, memory_.head_clips(edge.head, head), blocked)) return 0;
    // A row's bundle comes after its single hyperedges.
    for (const Candidate& each : candidates_)
        if (each.edge.tail == edge.tail && (each.bundled || each.edge.head == edge.head))
            return each.probability;
    return 0;
}

Edge RelevantEdges::draw(Random& random) const {
    double point = random.uniform();
    const Candidate* chosen = &candidates_.front();
    for (const Candidate& each : candidates_) {
        if (each.probability == 0) continue;
        chosen = &each;
        point -= each.probability * static_cast<double>(each.count);
        if (point < 0) break;
    }
    if (!chosen->bundled) return chosen->edge;
    Bundle bundle(*this, chosen->edge.tail);
    for (;;)
        if (const auto head = bundle.unchanged_head(random.below(bundle.num_ranks())))
            return Edge{chosen->edge.tail, *head, chosen->edge.pair};
}

void RelevantEdges::for_each(std::size_t limit, const Visit& visit) const {
    if (count() > limit)
        throw WalkError("more than " + std::to_string(max_relevant) +
                            " hyperedges are relevant at {}, too many to list; ask for single "
                            "h-values, or for an explanation",
                        from_.clips);

    for (const Candidate& each : candidates_) {
        if (!each.bundled) {
            visit(each.edge, each.probability);
            continue;
        }
        Bundle bundle(*this, each.edge.tail);
        for (Index rank = 0; rank < bundle.num_ranks(); ++rank)
            if (const auto head = bundle.unchanged_head(rank))
                visit(Edge{each.edge.tail, *head, each.edge.pair}, each.probability);
    }
}

}  // namespace meps
