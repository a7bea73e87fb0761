#include "meps/walk/sampler.hpp"

#include "meps/walk/relevant.hpp"

namespace meps {

Sampler::Pick Sampler::among_rescaled(HValues& h_values, const Index* tails, std::size_t count,
                                      Row* const* rows, double point) {
    reserve(count);
    double total = 0;
    const auto convert = [&](auto reference) {
        with_rule(h_values.policy(), [&](auto rule) {
            const Score leader = leading_score(rule, count, reference);
            for (std::size_t i = 0; i < count; ++i) {
                scales_[i] = rule.conversion(reference(i), leader);
                starts_[i] = total;
                total += scales_[i] * rows[i]->total;
            }
        });
    };
    if (const double beta = h_values.beta(0); h_values.has_one_beta()) {
        convert([&](std::size_t i) { return Score{rows[i]->reference, beta}; });
    } else {
        convert([&](std::size_t i) { return Score{rows[i]->reference, h_values.beta(*rows[i])}; });
    }
    point *= total;
    std::size_t chosen = 0;
    for (std::size_t i = 1; i < count; ++i) chosen += starts_[i] <= point;
    return within<0>(tails[chosen], *rows[chosen], (point - starts_[chosen]) / scales_[chosen]);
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
        if (h_values.constraints().forbids(edge.tail, edge.head)) continue;
        if (memory.filters_heads()) memory.edges().tail(edge.tail, tail_);
        memory.blocked_clips(from.clips, tail_, masked, blocked_);
        if (memory.is_relevant(tail_, memory.head_clips(edge.head, head_), blocked_)) return true;
    }
    return draw_exactly(memory, h_values, from, masked, random, edge);
}

bool Sampler::draw_exactly(const Memory& memory, const HValues& h_values, const Configuration& from,
                           const Clips& masked, Random& random, Edge& edge) {
    const RelevantEdges relevant(memory, h_values, from, masked);
    if (relevant.empty()) return false;
    edge = relevant.draw(random);
    return true;
}

}  // namespace meps
