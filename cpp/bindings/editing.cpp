#include "bindings.hpp"
#include "meps/walk/relevant.hpp"

namespace meps {
namespace {

Edge edge_of(const Agent& agent, Index tail, Index head) {
    const Edges& edges = agent.memory().edges();
    if (tail >= edges.num_tails()) refuse("the memory has no tail with the number ", tail);
    const Edge edge(tail, head, edges.fans()[edges.fan_of(tail)].pair);
    edges.require_edge(edge);
    return edge;
}

std::optional<EdgeNumbers> find(SharedAgent& shared, const Clips& tail, const Clips& head) {
    const auto agent = lock(shared);
    const Edges& edges = agent->memory().edges();
    require_clips(tail, edges.num_clips());
    require_clips(head, edges.num_clips());
    const std::optional<Edge> edge = edges.find(tail, head);
    return edge ? std::optional(as_numbers(*edge)) : std::nullopt;
}

/// For each relevant hyperedge: its numbers, h, probability, the next clips, and whether it ends
/// the walk. None if they are more than `limit`.
py::object steps_from(SharedAgent& shared, const Clips& clips, const Clips& masked,
                      std::size_t limit) {
    const auto agent = lock(shared);
    const Memory& memory = agent->memory();
    require_clips(masked, memory.edges().num_clips());
    const Configuration from = memory.start_at(clips);
    const RelevantEdges relevant(memory, agent->h_values(), from, masked);
    if (relevant.count() > limit) return py::none();
    py::list result;
    Memory::Workspace workspace;
    relevant.for_each(limit, [&](const Edge& edge, double probability) {
        check_signals();
        memory.apply(clips, edge, workspace);
        result.append(py::make_tuple(as_numbers(edge), agent->h_values().h(edge), probability,
                                     py::tuple(py::cast(workspace.next.clips)),
                                     workspace.next.couples_out));
    });
    return result;
}

}  // namespace

void bind_editing(py::class_<SharedAgent>& agent) {
    agent.def("find", &find)
        .def("steps_from", &steps_from)
        .def("set_h",
             [](SharedAgent& self, Index tail, Index head, double h) {
                 const auto held = lock(self);
                 held->set_h(edge_of(*held, tail, head), h);
             })
        .def("set_tally",
             [](SharedAgent& self, Index tail, Index head, double uses, double successes) {
                 const auto held = lock(self);
                 held->set_tally(edge_of(*held, tail, head), Tally{uses, successes});
             })
        .def("pin",
             [](SharedAgent& self, Index tail, Index head, double h) {
                 const auto held = lock(self);
                 held->pin(edge_of(*held, tail, head), h);
             })
        .def("forbid",
             [](SharedAgent& self, Index tail, Index head) {
                 const auto held = lock(self);
                 held->forbid(edge_of(*held, tail, head));
             })
        .def("release", [](SharedAgent& self, Index tail, Index head) {
            const auto held = lock(self);
            held->release(edge_of(*held, tail, head));
        });
}

}  // namespace meps
