#include "bindings.hpp"
#include "meps/rules/decision_list.hpp"
#include "meps/rules/growth.hpp"

namespace meps::rules {
namespace {

/// The columns of a memory, and beside them each tail's "cases" by class.
py::dict stored(const Rules& rules, const Table& table) {
    Archive archive;
    as_memory(rules, table).save(archive, table.columns.size());
    std::vector<double> cases;
    for (const Rule& rule : rules) cases.insert(cases.end(), rule.cases.begin(), rule.cases.end());
    py::dict columns = as_dict(archive.take());
    columns["cases"] = to_array(std::move(cases));
    return columns;
}

py::tuple grow_rules(const std::vector<std::pair<std::int32_t, std::int32_t>>& columns,
                     const Array<std::int32_t>& values, const Array<std::int32_t>& labels,
                     const std::optional<Array<double>>& weights, std::size_t classes,
                     std::size_t bodies, std::size_t budget, std::uint64_t seed,
                     std::size_t threads, bool keeps_rounds, const py::function& report) {
    const auto rows = static_cast<std::size_t>(labels.size());
    if (static_cast<std::size_t>(values.size()) != rows * columns.size() ||
        (weights && weights->size() != labels.size()))
        refuse("the values, classes and weights must have the same rows");
    Table table{
        {}, rows, classes, values.data(), labels.data(), weights ? weights->data() : nullptr};
    for (const auto& [ordered, size] : columns) table.columns.push_back({ordered, size});
    const Growth growth = with_progress(report, [&](const Progress& progress) {
        std::uint64_t done = 0;
        return grow(table, {bodies, budget, seed, threads, keeps_rounds},
                    [&] { progress(done++); });
    });
    py::list rounds;
    for (const auto& [tails, accuracy, log_loss, rules] : growth.rounds)
        rounds.append(py::make_tuple(tails, accuracy, log_loss,
                                     rules.empty() ? py::dict() : stored(rules, table)));
    return py::make_tuple(stored(growth.rules, table), rounds, growth.chosen);
}

using PlainTest = std::tuple<std::uint32_t, std::uint16_t, std::uint16_t, bool>;
using PlainList = std::vector<std::pair<std::vector<PlainTest>, std::uint32_t>>;

std::pair<PlainList, double> fit_plain_list(
    const std::vector<std::pair<std::uint32_t, bool>>& observables,
    const Array<std::uint16_t>& codes, const Array<float>& costs, const PlainList& start,
    std::size_t lines, std::size_t bodies, double price, double effort, std::uint64_t seed) {
    if (codes.ndim() != 2 || costs.ndim() != 2 || codes.shape(1) != costs.shape(1) ||
        static_cast<std::size_t>(codes.shape(0)) != observables.size())
        refuse("the codes and the costs must have the same rows");
    Choices choices{{},
                    static_cast<std::size_t>(costs.shape(1)),
                    static_cast<std::size_t>(costs.shape(0)),
                    codes.data(),
                    costs.data()};
    for (const auto& [size, is_ordered] : observables)
        choices.observables.push_back({size, is_ordered});
    DecisionList list;
    for (const auto& [tests, action] : start) {
        list.push_back({{}, action});
        for (const auto& [at, low, high, is_negated] : tests)
            list.back().tests.push_back({at, low, high, is_negated});
    }
    const auto [found, total] = interruptible([&](const Checkpoint& checkpoint) {
        return fit_list(choices, list, {lines, bodies, price, effort, seed}, checkpoint);
    });
    PlainList plain;
    for (const auto& [tests, action] : found) {
        plain.push_back({{}, action});
        for (const auto& [at, low, high, is_negated] : tests)
            plain.back().first.emplace_back(at, low, high, is_negated);
    }
    return {plain, total};
}

}  // namespace

void bind_rules(py::module_& module) {
    module.def("grow_rules", &grow_rules);
    module.def("fit_list", &fit_plain_list);
}

}  // namespace meps::rules
