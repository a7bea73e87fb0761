#include "meps/learning/h_values.hpp"

#include "meps/learning/updates.hpp"

namespace meps {

HValues::HValues(const Edges& edges, const Settings& settings)
    : edges_(&edges),
      policy_(settings.policy),
      counts_uses_(with_rule(settings.update, [](auto rule) { return rule.counts_uses; })),
      rows_(edges, settings.initial_h.value(), counts_uses_),
      floor_(with_rule(policy_, [&](auto rule) { return rule.lowest_h(settings); })) {
    for (std::size_t pair = 0; pair < edges.num_layer_pairs(); ++pair) {
        const double forgetting = settings.forgetting[pair];
        pairs_.push_back(Pair{settings.beta[pair], forgetting > 0, Decay(forgetting)});
        any_forgets_ |= forgetting > 0;
        one_beta_ &= settings.beta[pair] == settings.beta[0];
    }
    for (std::uint32_t fan = 0; fan < edges.fans().size(); ++fan) weigh(rows_.initial(fan));
}

double HValues::h(const Row& row, std::size_t at) const {
    const Pair& pair = pair_of(row);
    if (!pair.forgets || row.stamp == updates_) return row.h()[at];
    return decayed(row.h()[at], initial_h(row, at), pair.kept(updates_ - row.stamp));
}

double HValues::h(const Edge& edge) const {
    const Row& row = rows_[edge.tail];
    return h(row, rows_.position(row, edge.tail, edge.head));
}

void HValues::read_row(Index tail, double* values) const {
    const Row& row = rows_[tail];
    const Fan& fan = rows_.fan(row);
    if (row.sparse) std::fill_n(values, fan.width, row.h()[0]);
    if (!row.sparse && !any_forgets_) {
        std::copy_n(row.h(), row.size, values);
        return;
    }
    for (std::size_t at = row.sparse; at < row.size; ++at)
        values[rows_.head(row, at) - fan.first_head] = h(row, at);
}

bool HValues::add_in_the_past(Row& row, std::size_t at, const Pair& pair, double amount) {
    const double kept = pair.kept(updates_ - row.stamp);
    if (row.stamp == updates_ || kept < 1e-20) return false;
    const double initial = initial_h(row, at), sum = decayed(row.h()[at], initial, kept) + amount;
    // A clamped value aims a little low, so that it reads back as the floor exactly.
    const double excess = sum > floor_ ? sum - initial : (floor_ - initial) * (1 + 1e-15);
    row.h()[at] = initial + excess / kept;
    return true;
}

void HValues::weigh(Row& row) {
    weigh_all<0>(row, pair_of(row));
    if (!is_well_scaled(row)) rescale(row);
}

void HValues::weigh_unchanged(Row& row) {
    const auto heads = static_cast<double>(unchanged_heads(row));
    row.weights()[0] = heads > 0 ? heads * weight(row.h()[0], beta(row), row.reference) : 0;
    row.total = sum_tree::update(row.weights(), row.capacity(), 0);
}

void HValues::rescale(Row& row) {
    const std::size_t first = row.sparse && unchanged_heads(row) == 0;
    const auto score = [&](std::size_t i) { return Score{row.h()[first + i], beta(row)}; };
    row.reference = with_rule(
        policy_, [&](auto rule) { return leading_score(rule, row.size - first, score).h; });
    weigh_all<0>(row, pair_of(row));
}

void HValues::write(Index tail, Index head, double h) {
    const auto [row, at] = rows_.own(tail, head);
    const Pair& pair = pair_of(row);
    if (pair.forgets) catch_up<0>(row, pair);
    row.h()[at] = h;
    if (pair.forgets) {
        row.total = -1;
    } else {
        reweigh<0>(row, at, pair.beta);
    }
}

void HValues::set(const Edge& edge, double h) {
    if (!is_sane(h)) refuse("h is ", h, "; give a finite number");
    if (h < floor_) refuse("h is ", h, ", below the policy's h_min = ", floor_, "; raise it");
    write(edge.tail, edge.head, h);
    if (constraints_.pins().count(Constraints::key(edge)) > 0) constraints_.pin(edge, h);
}

void HValues::set_tally(const Edge& edge, Tally tally) {
    if (!counts_uses_) refuse("this update rule counts no uses");
    const double value = h(edge);
    store(edge.tail, edge.head, value, tally);
    write(edge.tail, edge.head, value);
}

// A restored agent gets its constraints again, and must keep its rows bit for bit. So these write
// only what has to change.

void HValues::pin(const Edge& edge, double value) {
    if (h(edge) != value) set(edge, value);
    release(edge);
    constraints_.pin(edge, value);
}

void HValues::forbid(const Edge& edge) {
    // The unchanged heads of a sparse row are drawn together, so this one must leave them.
    const Row& row = rows_[edge.tail];
    if (row.sparse && rows_.position(row, edge.tail, edge.head) == 0)
        write(edge.tail, edge.head, h(edge));
    release(edge);
    constraints_.forbid(edge);
}

void HValues::release(const Edge& edge) {
    // The leads within the row may change, and a ranking hears of that as a write.
    rows_.own(edge.tail, rows_[edge.tail]);
    constraints_.release(edge);
}

void HValues::restore_pin(const Edge& edge) {
    const auto found = constraints_.pins().find(Constraints::key(edge));
    if (found != constraints_.pins().end()) write(edge.tail, edge.head, found->second);
}

void HValues::restore_forgotten_pins() {
    if (!any_forgets_) return;
    for (const auto& [key, h] : constraints_.pins())
        if (forgets(rows_[key.first])) write(key.first, key.second, h);
}

HValues::State HValues::state() const {
    State state;
    state.updates = updates_;
    for (const Index tail : rows_.changed()) {
        const Row& row = rows_[tail];
        const std::size_t before = state.heads.size();
        for (std::size_t at = row.sparse; at < row.size; ++at) {
            // A row keeps its first entry in any case, so that restoring makes the row.
            if (!row.sparse && at > 0 && is_untouched(row, at)) continue;
            state.heads.push_back(rows_.head(row, at));
            state.h.push_back(row.h()[at]);
            state.uses.push_back(tally(row, at).uses);
            state.successes.push_back(tally(row, at).successes);
        }
        state.tails.push_back(tail);
        state.stamps.push_back(row.stamp);
        state.sizes.push_back(state.heads.size() - before);
        state.references.push_back(row.reference);
    }
    return state;
}

void HValues::require(bool holds) {
    if (!holds) refuse("the stored h-values are damaged, or belong to another memory");
}

void HValues::store(Index tail, Index head, double h, Tally tally) {
    require(tail < edges_->num_tails());
    const Fan& fan = rows_.fan(rows_[tail]);
    require(head - fan.first_head < fan.width && is_sane(h) && tally.successes >= 0 &&
            tally.successes <= tally.uses && is_sane(tally.uses));
    const auto [row, at] = rows_.own(tail, head);
    row.h()[at] = h;
    if (counts_uses_) row.tallies()[at] = tally;
}

void HValues::restore(const State& state) {
    const std::size_t rows = state.tails.size(), entries = state.heads.size();
    require(state.stamps.size() == rows && state.sizes.size() == rows &&
            state.references.size() == rows && state.h.size() == entries &&
            state.uses.size() == entries && state.successes.size() == entries);

    updates_ = state.updates;
    std::size_t next = 0;
    for (std::size_t r = 0; r < rows; ++r) {
        const Index tail = state.tails[r];
        require(tail < edges_->num_tails() && rows_[tail].shared && state.stamps[r] <= updates_ &&
                is_sane(state.references[r]) && state.sizes[r] > 0 &&
                state.sizes[r] <= entries - next);
        const bool will_catch_up = pair_of(rows_[tail]).forgets && state.stamps[r] < updates_;
        for (const std::size_t end = next + state.sizes[r]; next < end; ++next) {
            require(state.h[next] >= floor_ || will_catch_up);
            store(tail, state.heads[next], state.h[next],
                  Tally{state.uses[next], state.successes[next]});
        }
        Row& row = rows_[tail];
        row.stamp = state.stamps[r];
        row.reference = state.references[r];
        row.total = -1;
        if (!pair_of(row).forgets) weigh(row);
    }
    require(next == entries);
}

}  // namespace meps
