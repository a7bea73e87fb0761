#include "meps/tasks/compiled.hpp"

#include <set>

#include "bindings.hpp"

namespace meps {
namespace {

using PlainRanges = std::vector<std::pair<Value, Value>>;
using WholeState = std::tuple<Random::State, std::vector<Value>, std::vector<Value>,
                              std::vector<double>, std::vector<std::uint8_t>, std::vector<double>>;

std::vector<Range> ranges_of(const PlainRanges& plain) {
    std::vector<Range> ranges;
    for (const auto& [start, size] : plain) ranges.push_back({start, size});
    return ranges;
}

/// `explain` raises the error for a failure. It and the code must last as long as the process.
CompiledTask make_compiled(std::uintptr_t reset, std::uintptr_t step, const py::handle explain,
                           const PlainRanges& integers, const PlainRanges& actions,
                           std::size_t reals, std::size_t mask, const Array<double>& state,
                           Value time_limit) {
    const Program program{reinterpret_cast<Program::Function>(reset),
                          reinterpret_cast<Program::Function>(step), explain.ptr()};
    return CompiledTask(program, {ranges_of(integers), ranges_of(actions), reals, mask},
                        flattened(state), time_limit);
}

void translate_failure(std::exception_ptr thrown) {
    try {
        if (thrown) std::rethrow_exception(thrown);
    } catch (const ProgramFailure& failure) {
        try {
            py::handle(static_cast<PyObject*>(failure.owner))(failure.is_reset, failure.state,
                                                              failure.random, failure.action);
            py::set_error(PyExc_RuntimeError, failure.what());
        } catch (py::error_already_set& error) {
            error.restore();
        }
    }
}

/// `players` has each one's agent, and if that is shared, the number of its episode there.
py::list train_players(
    const std::vector<std::pair<const Seating*, std::optional<std::size_t>>>& players, Task& task,
    bool uses_mask, std::uint64_t episodes, const py::function& report) {
    const std::unique_ptr<Task> own = task.clone();
    std::set<const Seating*> held;
    std::vector<std::shared_ptr<void>> locks;
    std::vector<std::unique_ptr<Seat>> owned;
    std::vector<Seat*> seats;
    for (const auto& [seating, episode] : players) {
        if (!seating) refuse("each player needs an agent");
        if (held.insert(seating).second) locks.push_back(seating->hold());
        seats.push_back(owned.emplace_back(seating->seat(*own, uses_mask, episode)).get());
    }
    std::vector<Record> records = with_progress(report, [&](const Progress& progress) {
        return train_population(seats, *own, episodes, progress);
    });
    task.restore(own->state());
    py::list result;
    for (Record& record : records) result.append(as_arrays(std::move(record)));
    return result;
}

}  // namespace

void bind_compiled(py::module_& module) {
    py::register_local_exception_translator(&translate_failure);
    py::class_<CompiledTask, Task>(module, "CompiledTask")
        .def(py::init(&make_compiled))
        .def("step_exactly",
             [](CompiledTask& task, const std::vector<Value>& words) {
                 const auto [reward, terminated, truncated] = task.step_exactly(words);
                 return std::tuple(reward, terminated, truncated);
             })
        .def("shown",
             [](const CompiledTask& task) {
                 return std::tie(task.observation(), task.real_observation(), task.action_mask());
             })
        .def("set_levels", &CompiledTask::set_levels)
        .def("whole_state",
             [](const CompiledTask& task) {
                 const auto [random, shown, hidden, reals, mask, state] = task.state();
                 return WholeState(random, shown, hidden, reals, mask, state);
             })
        .def("restore_whole", [](CompiledTask& task, const WholeState& whole) {
            const auto& [random, shown, hidden, reals, mask, state] = whole;
            task.restore({random, shown, hidden, reals, mask, state});
        });
    py::class_<Seating>(module, "Seating");
    module.def("train_population", &train_players);
}

}  // namespace meps
