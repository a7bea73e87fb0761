#include "meps/walk/sampler.hpp"

#include "meps/walk/relevant.hpp"

namespace meps {

double Sampler::rescale(const HValues& h_values, std::size_t count) {
    const auto gap = [&](const Row& a, const Row& b) {
        return exponent_gap(h_values.beta(a), a.reference, h_values.beta(b), b.reference);
    };
    const Row* leader = shares_[0].row;
    for (std::size_t i = 1; i < count; ++i)
        if (gap(*shares_[i].row, *leader) > 0) leader = shares_[i].row;
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) {
        Share& share = shares_[i];
        const double exponent = h_values.is_softmax() ? gap(*share.row, *leader) : 0;
        share.scale = exponent == 0 ? 1 : exponent < -700 ? 0 : std::exp(exponent);
        share.start = total;
        total += share.scale * share.row->total;
    }
    return total;
}

Index Sampler::sparse_head(const Rows& rows, Index tail, std::size_t at, Random& random) {
    const Row& row = rows[tail];
    if (at > 0) return row.heads()[at];
    for (const Fan& fan = rows.fan(row);;) {
        const Index head = fan.first_head + random.below(fan.width);
        if (rows.position(row, tail, head) == 0) return head;
    }
}

// A proposal that is relevant has the right distribution, and so has the exact draw after any
// number of rejections. Rejection is cheap, but could go on for ever where the weight lies on
// irrelevant heads.
bool Sampler::draw_filtered(const Memory& memory, HValues& h_values, const Configuration& from,
                            const Clips& masked, Random& random, Edge& edge) {
    for (int tries = 0; tries < 4 && propose(h_values, from.tails, random, edge); ++tries) {
        if (memory.filters_heads()) memory.edges().tail(edge.tail, tail_);
        memory.blocked_clips(from.clips, tail_, masked, blocked_);
        if (memory.is_relevant(tail_, memory.head_clips(edge.head, head_), blocked_)) return true;
    }
    const RelevantEdges relevant(memory, h_values, from, masked);
    if (relevant.empty()) return false;
    edge = relevant.draw(random);
    return true;
}

}  // namespace meps
