#include "meps/explain/rivals.hpp"

#include <algorithm>

namespace meps {

Rivals::Rivals(const Agent& agent) : h_values_(agent.h_values()), edges_(agent.memory().edges()) {
    Clip first = 0;
    for (std::size_t pair = 0; pair < edges_.num_layer_pairs(); ++pair) {
        const Clip end = edges_.layer_ends()[pair];
        const bool has_one_clip =
            edges_.feeds_forward() && edges_.is_observable(first, end - first);
        tails_compete_.push_back(agent.memory().walk() != Walk::standard && !has_one_clip);
        first = end;
    }
}

void Rivals::Leaders::add(std::size_t entry, double h) {
    second = std::max(second, std::min(first, h));
    if (h <= first) return;
    first = h;
    at = entry;
}

void Rivals::read(Index tail) {
    const Rows& rows = h_values_.rows();
    const Row& row = *(row_ = &rows[tail]);
    std::optional<Index> loop;
    if (edges_.num_void_loops() > 0) {
        edges_.tail(tail, clips_);
        loop = edges_.find_head(row.fan, clips_);
    }
    options_.clear();
    now_ = lowest_ = Leaders{};
    has_probabilities_ = false;
    forgets_ = h_values_.forgets(row);
    for (std::size_t at = 0; at < row.size; ++at) {
        Option each{{h_values_.h(row, at), h_values_.beta(row)}};
        if (row.sparse && at == 0) {
            each.count = h_values_.unchanged_heads(row) - loop.has_value();
        } else if (const Index head = rows.head(row, at);
                   head == loop || h_values_.constraints().forbids(tail, head)) {
            each.count = 0;
        }
        options_.push_back(each);
        if (each.count == 0) continue;
        now_.add(at, each.score.h);
        if (forgets_) lowest_.add(at, std::min(each.score.h, h_values_.initial_h(row, at)));
    }
}

double Rivals::lead_over(const Leaders& leaders, std::size_t at, double h) const {
    double rival = leaders.at == at ? leaders.second : leaders.first;
    if (rival == Leaders::none || tails_compete_[h_values_.rows().fan(*row_).pair])
        rival = std::max(rival, h_values_.initial_h(*row_, at));
    return h - rival;
}

double Rivals::highest_h(std::size_t at) const {
    return forgets_ ? std::max(h(at), h_values_.initial_h(*row_, at)) : h(at);
}

double Rivals::highest_lead(std::size_t at) const {
    return lead_over(forgets_ ? lowest_ : now_, at, highest_h(at));
}

double Rivals::probability(std::size_t at) {
    if (!std::exchange(has_probabilities_, true)) {
        open_.clear();
        for (const Option& each : options_)
            if (each.count > 0) open_.push_back(each);
        set_probabilities(h_values_.policy(), open_);
        auto next = open_.begin();
        for (Option& each : options_)
            if (each.count > 0) each = *next++;
    }
    return options_[at].probability;
}

}  // namespace meps
