#include "meps/explain/queries.hpp"

#include <algorithm>

#include "bindings.hpp"

namespace meps {
namespace {

py::tuple as_tuple(const Clips& clips) { return py::tuple(py::cast(clips)); }

py::list transitions(SharedAgent& shared, const Clips& clips, const Clips& masked) {
    const auto found = lock(shared)->transitions(clips, masked);
    py::list result;
    for (const Agent::Transition& each : found) {
        check_signals();
        result.append(py::make_tuple(as_tuple(each.next), each.probability));
    }
    return result;
}

py::object listed(const std::optional<std::vector<Branch>>& found, bool with_edges) {
    if (!found) return py::none();
    py::list result;
    for (const auto& [seen, next, couples_out, probability, edge] : *found) {
        check_signals();
        const py::object which = with_edges ? py::cast(as_numbers(edge)) : py::none();
        result.append(
            py::make_tuple(as_tuple(seen), as_tuple(next), couples_out, probability, which));
    }
    return result;
}

py::list drawn(SharedAgent& shared, const Clips& percept, const Clips& masked, const Clips& hidden,
               std::size_t walks, std::size_t steps, bool tolerated) {
    const auto found = draw_walks(*lock(shared), percept, {masked, hidden}, walks, steps, tolerated,
                                  check_signals);
    py::list result;
    for (const auto& [readout, path, count] : found)
        result.append(py::make_tuple(as_tuple(readout), as_numbers(path), count));
    return result;
}

py::tuple as_columns(KnownEdges edges) {
    return to_arrays(edges.tails, edges.heads, edges.h, edges.uses, edges.successes, edges.leads,
                     edges.probabilities);
}

/// For each observation, the first of the likeliest heads and its probability.
py::tuple likeliest_heads(SharedAgent& shared,
                          const py::array_t<std::int32_t, py::array::c_style>& observations) {
    const auto agent = lock(shared);
    HeadDistribution distribution(*agent);
    std::vector<Value> observation(agent->coupling()->percepts().factors().size());
    if (observations.ndim() != 2 ||
        static_cast<std::size_t>(observations.shape(1)) != observation.size())
        refuse("observations need ", observation.size(), " columns");
    std::vector<std::int64_t> heads;
    std::vector<double> probabilities;
    for (py::ssize_t row = 0; row < observations.shape(0); ++row) {
        check_signals();
        std::copy_n(observations.data(row, 0), observation.size(), observation.begin());
        const std::vector<double>& all = distribution(observation.data());
        const auto best = std::max_element(all.begin(), all.end());
        heads.push_back(best - all.begin());
        probabilities.push_back(*best);
    }
    return to_arrays(heads, probabilities);
}

}  // namespace

void bind_queries(py::class_<SharedAgent>& agent) {
    agent
        .def("h", [](SharedAgent& self, const Clips& tail,
                     const Clips& head) { return lock(self)->h(tail, head); })
        .def("has_tails",
             [](SharedAgent& self, const Clips& clips) {
                 return !lock(self)->memory().start_at(clips).tails.empty();
             })
        .def("transitions", &transitions)
        .def("branches",
             [](SharedAgent& self, const Clips& clips, const Clips& masked, const Clips& hidden) {
                 const auto found = branches(*lock(self), clips, {masked, hidden});
                 return listed(found, false);
             })
        .def("likeliest_branches",
             [](SharedAgent& self, const Clips& clips, const Clips& masked, const Clips& hidden,
                std::size_t count) {
                 const auto found = likeliest_branches(*lock(self), clips, {masked, hidden}, count);
                 return listed(found, true);
             })
        .def("step_probabilities",
             [](SharedAgent& self, const Clips& percept, const Clips& masked,
                const std::vector<EdgeNumbers>& path) {
                 return step_probabilities(*lock(self), percept, masked, as_path(path));
             })
        .def("draw_walks", &drawn)
        .def("known_edges", [](SharedAgent& self) { return as_columns(known_edges(*lock(self))); })
        .def("strongest_edges",
             [](SharedAgent& self, std::size_t top, const Clips& containing,
                std::optional<std::uint32_t> pair) {
                 return as_columns(self.ranking.strongest(*lock(self), {containing, pair}, top));
             })
        .def("knows_all_edges", [](SharedAgent& self) { return knows_all_edges(*lock(self)); })
        .def("decides_in_one_step",
             [](SharedAgent& self) { return lock(self)->decides_in_one_step(); })
        .def("likeliest_heads", &likeliest_heads);
}

}  // namespace meps
