#include "meps/explain/queries.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "meps/walk/relevant.hpp"

namespace meps {
namespace {

void add_hidden(const Clips& head, const Clips& hidden, Clips& seen) {
    for (const Clip clip : head)
        if (std::binary_search(hidden.begin(), hidden.end(), clip)) seen.push_back(clip);
}

struct Step {
    Edge edge;
    double probability;
};

/// Has `add(steps, step)` put each step into the list of those that are equal to it.
template <class Add>
std::optional<std::vector<Branch>> gather(const Agent& agent, const Clips& clips,
                                          const Focus& focus, Add add) {
    const Memory& memory = agent.memory();
    require_clips(focus.masked, memory.edges().num_clips());
    const Configuration from = memory.start_at(clips);
    const RelevantEdges relevant(memory, agent.h_values(), from, focus.masked);
    // Equal steps take no memory, so more of them are allowed.
    const std::size_t limit = max_relevant + relevant.num_candidates();
    if (relevant.count() > limit) return std::nullopt;

    std::tuple<Clips, Clips, bool> key;
    std::map<decltype(key), std::vector<Step>> equal;
    Memory::Workspace workspace;
    relevant.for_each(limit, [&](const Edge& edge, double probability) {
        if (equal.size() > max_relevant) return;
        auto& [seen, next, couples_out] = key;
        seen.clear();
        add_hidden(memory.head_clips(edge.head, workspace.head), focus.hidden, seen);
        const Configuration& after = memory.advance(from, edge, workspace);
        couples_out = after.couples_out;
        next.clear();
        for (const Clip clip : after.clips)
            if (!after.couples_out || memory.is_action(clip)) next.push_back(clip);
        add(equal[key], Step{edge, probability});
    });
    if (equal.size() > max_relevant) return std::nullopt;

    std::vector<Branch> result;
    for (const auto& [each, steps] : equal)
        for (const Step& step : steps)
            result.push_back(Branch{std::get<0>(each), std::get<1>(each), std::get<2>(each),
                                    step.probability, step.edge});
    return result;
}

}  // namespace

std::optional<std::vector<Branch>> branches(const Agent& agent, const Clips& clips,
                                            const Focus& focus) {
    return gather(agent, clips, focus, [](std::vector<Step>& sum, const Step& step) {
        if (sum.empty()) return sum.push_back(step);
        sum[0].probability += step.probability;
    });
}

std::optional<std::vector<Branch>> likeliest_branches(const Agent& agent, const Clips& clips,
                                                      const Focus& focus, std::size_t count) {
    return gather(agent, clips, focus, [count](std::vector<Step>& best, const Step& step) {
        const auto leads = [&](const Step& each) { return each.probability >= step.probability; };
        best.insert(std::partition_point(best.begin(), best.end(), leads), step);
        if (best.size() > count) best.pop_back();
    });
}

std::vector<double> step_probabilities(const Agent& agent, const Clips& percept,
                                       const Clips& masked, const Path& path) {
    const Memory& memory = agent.memory();
    require_clips(masked, memory.edges().num_clips());
    Configuration at = memory.start_at(percept);
    Memory::Workspace workspace;
    std::vector<double> result;
    for (const Edge& edge : path) {
        memory.edges().require_edge(edge);
        result.push_back(RelevantEdges(memory, agent.h_values(), at, masked).probability(edge));
        at = memory.advance(at, edge, workspace);
    }
    return result;
}

std::vector<DrawnWalk> draw_walks(const Agent& agent, const Clips& percept, const Focus& focus,
                                  std::size_t walks, std::size_t steps, bool tolerated,
                                  const Checkpoint& check) {
    Agent copy = agent;
    copy.reseed(0);
    std::vector<DrawnWalk> result;
    std::map<std::pair<Clips, std::vector<Index>>, std::size_t> positions;
    Clips spare;
    for (std::size_t taken = 0; walks > 0 && taken < steps; --walks) {
        if (check) check();
        copy.end_episode();
        DrawnWalk drawn{{}, {}, 0};
        try {
            drawn.readout = copy.deliberate(percept, focus.masked, check);
            for (const Edge& edge : copy.last_path())
                add_hidden(copy.memory().head_clips(edge.head, spare), focus.hidden, drawn.readout);
            if (copy.last_path().size() <= longest_drawn_path) drawn.path = copy.last_path();
            taken += copy.last_path().size();
        } catch (const WalkError&) {
            if (!tolerated) throw;
            taken += copy.failed_steps();
        }
        Clips& readout = drawn.readout;
        std::sort(readout.begin(), readout.end());
        readout.erase(std::unique(readout.begin(), readout.end()), readout.end());
        std::vector<Index> ends;
        for (const Edge& edge : drawn.path) ends.insert(ends.end(), {edge.tail, edge.head});
        const auto [place, is_new] = positions.try_emplace({readout, ends}, result.size());
        if (is_new) result.push_back(std::move(drawn));
        ++result[place->second].count;
    }
    return result;
}

void KnownEdges::add(const HValues& h_values, Rivals& rivals, Index tail, std::size_t at) {
    const Row& row = h_values.rows()[tail];
    const Tally tally = h_values.tally(row, at);
    tails.push_back(tail);
    heads.push_back(h_values.rows().head(row, at));
    h.push_back(rivals.h(at));
    uses.push_back(tally.uses);
    successes.push_back(tally.successes);
    leads.push_back(rivals.lead(at));
    probabilities.push_back(rivals.probability(at));
}

KnownEdges known_edges(const Agent& agent) {
    const HValues& h_values = agent.h_values();
    const Rows& rows = h_values.rows();
    const bool has_own_h = !agent.memory().edges().initial_h().empty();
    KnownEdges known;
    Rivals rivals(agent);
    const auto add_row = [&](Index tail) {
        const Row& row = rows[tail];
        rivals.read(tail);
        for (std::size_t at = row.sparse; at < row.size; ++at)
            if (rivals.is_known(at)) known.add(h_values, rivals, tail, at);
    };
    if (has_own_h) {
        for (Index tail = 0; tail < agent.memory().edges().num_tails(); ++tail) add_row(tail);
    } else {
        for (const Index tail : rows.changed()) add_row(tail);
    }
    return known;
}

HeadDistribution::HeadDistribution(const Agent& agent) : agent_(agent) {
    if (!agent.coupling() || !agent.decides_in_one_step())
        refuse("the agent's walks are not single steps within one fan");
    probabilities_.resize(agent.memory().edges().num_heads());
}

const std::vector<double>& HeadDistribution::operator()(const Value* observation) {
    const HValues& h_values = agent_.h_values();
    const auto& tails = agent_.coupling()->percepts().excite(observation, spare_).tails;
    const std::size_t width = probabilities_.size();
    std::fill(probabilities_.begin(), probabilities_.end(), 0);
    if (tails.empty()) return probabilities_;

    h_.resize(tails.size() * width);
    for (std::size_t i = 0; i < tails.size(); ++i) h_values.read_row(tails[i], &h_[i * width]);
    const double beta = h_values.beta(0);
    weights_.assign(h_.size(), 1);
    with_rule(h_values.policy(), [&](auto rule) {
        const Score leader =
            leading_score(rule, h_.size(), [&](std::size_t i) { return Score{h_[i], beta}; });
        if (rule.exact_weight(leader, leader) > 0)
            rule.weights(h_.data(), h_.size(), beta, leader.h, weights_.data());
    });
    for (std::size_t row = 0; row < weights_.size(); row += width)
        for (std::size_t head = 0; head < width; ++head)
            probabilities_[head] += weights_[row + head];
    const double total = std::accumulate(probabilities_.begin(), probabilities_.end(), 0.0);
    for (double& probability : probabilities_) probability /= total;
    return probabilities_;
}

}  // namespace meps
