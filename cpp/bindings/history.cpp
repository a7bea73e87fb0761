#include "bindings.hpp"

namespace meps::bindings {
namespace {

/// A history that no agent will change while this lives.
struct Snapshot {
    std::shared_ptr<const History> history;
};

/// Read-only views, which keep the history alive and so unchanged.
py::dict columns(const py::object& self) {
    py::dict result;
    History::for_each_column(
        self.cast<const Snapshot&>().history->state(), [&](const char* name, const auto& column) {
            const py::array view(static_cast<py::ssize_t>(column.size()), column.data(), self);
            view.attr("setflags")("write"_a = false);
            result[name] = view;
        });
    return result;
}

void resume(SharedAgent& shared, SharedAgent& untrained, const py::dict& stored) {
    History::State state;
    History::for_each_column(state,
                             [&](const char* name, auto& column) { read(stored[name], column); });
    shared.history = std::make_shared<History>(std::move(state), *Use(untrained), *Use(shared));
}

/// A Replay with all that it needs.
struct Cursor {
    Cursor(const Snapshot& snapshot, SharedAgent& agent)
        : history(snapshot.history), untrained(*Use(agent)), replay(*history, untrained) {}

    std::shared_ptr<const History> history;
    Agent untrained;
    Replay replay;
};

SharedAgent leaf(Cursor& cursor, std::size_t number, SharedAgent& untrained) {
    cursor.replay.advance_to(number);
    SharedAgent result{*Use(untrained)};
    result.agent.restore(cursor.replay.state());
    return result;
}

/// Leaf after leaf, the h-value of each hyperedge.
py::array_t<double> follow(Cursor& cursor, const std::vector<std::pair<Clips, Clips>>& ends) {
    const Edges& edges = cursor.untrained.memory().edges();
    Path followed;
    for (const auto& [tail, head] : ends) {
        require_clips(tail, edges.num_clips());
        require_clips(head, edges.num_clips());
        followed.push_back(edges.find(tail, head).value());
    }
    std::vector<double> values;
    for (std::size_t number = 0; number < cursor.history->size(); ++number) {
        check_signals();
        cursor.replay.advance_to(number);
        for (const Edge& edge : followed) values.push_back(cursor.replay.h(edge));
    }
    return to_array(std::move(values));
}

}  // namespace

void bind_history(py::module_& module, py::class_<SharedAgent>& agent) {
    module.attr("max_leaves") = max_leaves;
    py::class_<Interval>(module, "Interval")
        .def(py::init<std::uint64_t, bool>())
        .def("step", &Interval::step);
    py::class_<Snapshot>(module, "History").def("columns", &columns);
    py::class_<Cursor>(module, "Replay")
        .def(py::init<const Snapshot&, SharedAgent&>())
        .def("leaf", &leaf)
        .def("follow", &follow);

    agent.def("resume_history", &resume)
        .def("record",
             [](SharedAgent& self, Interval* interval) {
                 const Use held(self);
                 self.own_history().record(*held, interval);
             })
        .def("history", [](SharedAgent& self) -> std::optional<Snapshot> {
            const Use held(self);
            if (!self.history) return std::nullopt;
            return Snapshot{self.history};
        });
}

}  // namespace meps::bindings
