#include "meps/experts/actuators.hpp"

#include <numeric>

namespace meps::experts {
namespace {

/// The weight that every allowed action keeps.
constexpr double least_weight = 1e-4;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Visits each bottom cluster that is wanted, feared or predicted: its goal less its punishment,
/// its probability, and the action in its centre.
template <class Visit>
void for_each_intention(const Hierarchy& hierarchy, const Visit& visit) {
    const Layer& bottom = hierarchy.layers()[0];
    for (std::size_t field = 0; field < bottom.fields(); ++field) {
        for (const ExpertGrid& grid : bottom.grids()) {
            const Expert& expert = grid.expert(field);
            const Goal& goal = expert.planner.value().goal();
            const Points& points = grid.centres(field);
            for (std::size_t k = 0; k < points.size(); ++k) {
                const double net = goal[0][k] - goal[1][k], next = expert.temporal.prediction()[k];
                if (net != 0 || next != 0)
                    visit(net, next, points[k] + points.width() - hierarchy.actuators());
            }
        }
    }
}

}  // namespace

void Actuators::require_fit(const Hierarchy& hierarchy) const {
    const std::size_t values = std::accumulate(factors.begin(), factors.end(), std::size_t{0});
    if (hierarchy.actuators() == 0 || (!factors.empty() && values != hierarchy.actuators()))
        refuse("the hierarchy does not fit the actions");
}

void Actuators::weigh(const Hierarchy& hierarchy, const std::uint8_t* allowed,
                      std::vector<double>& weights) const {
    weights.assign(hierarchy.actuators(), 0);
    double total = 0;
    for_each_intention(hierarchy, [&](double net, double, const float* action) {
        if (net == 0) return;
        total += std::abs(net);
        for (std::size_t i = 0; i < weights.size(); ++i) weights[i] += net * (action[i] / weight);
    });
    std::size_t first = 0;
    for (const std::size_t size : factors) {
        double highest = -infinity, lowest = infinity;
        for (std::size_t i = first; i < first + size; ++i) {
            if (total > 0) weights[i] /= total;
            if (allowed && !allowed[i]) continue;
            highest = std::max(highest, weights[i]);
            lowest = std::min(lowest, weights[i]);
        }
        if (highest == -infinity) refuse("the mask allows no action");
        // Where nothing is wanted, the least punished actions are.
        const double zero = highest > least_weight ? 0 : lowest;
        for (std::size_t i = first; i < first + size; ++i) {
            const double own =
                is_greedy ? weights[i] == highest : std::max(weights[i] - zero, 0.0) + least_weight;
            weights[i] = allowed && !allowed[i] ? 0 : own;
        }
        first += size;
    }
}

void Actuators::draw(const std::vector<double>& weights, Random& random, Value* positions) const {
    const double* first = weights.data();
    for (const std::size_t size : factors) {
        const double drawn = random.uniform() * std::accumulate(first, first + size, 0.0);
        std::size_t position = 0;
        for (double sum = *first; position + 1 < size && !(drawn < sum);) sum += first[++position];
        *positions++ = static_cast<Value>(position);
        first += size;
    }
}

std::vector<double> Actuators::wanted(const Hierarchy& hierarchy) const {
    std::vector<double> goals, chances;
    std::vector<const float*> actions;
    for_each_intention(hierarchy, [&](double net, double next, const float* action) {
        goals.push_back(net);
        chances.push_back(next);
        actions.push_back(action);
    });
    if (goals.empty()) return {};
    if (*std::max_element(goals.begin(), goals.end()) <= 0) {
        // By value, or the rarest outcome would seem the least punished.
        for (std::size_t k = 0; k < goals.size(); ++k) goals[k] /= std::max(chances[k], 1e-300);
        const double lowest = *std::min_element(goals.begin(), goals.end());
        for (double& goal : goals) goal -= lowest;
    }
    const double highest = *std::max_element(goals.begin(), goals.end());
    if (!(highest > 0)) return {};
    std::vector<double> mean(hierarchy.actuators());
    double total = 0;
    for (std::size_t k = 0; k < goals.size(); ++k) {
        const double share = is_greedy ? goals[k] == highest : std::max(goals[k], 0.0);
        total += share;
        for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += share * (actions[k][i] / weight);
    }
    for (double& each : mean) each = std::clamp(each / total, 0.0, 1.0);
    return mean;
}

}  // namespace meps::experts
