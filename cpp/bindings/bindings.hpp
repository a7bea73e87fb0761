// What the binding files share. Each is written in the namespace of the code that it binds.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "meps/explain/ranking.hpp"
#include "meps/run/population.hpp"
#include "meps/run/training.hpp"
#include "meps/util/archive.hpp"
#include "meps/walk/history.hpp"

namespace meps {

namespace py = pybind11;
using py::literals::operator""_a;

void bind_attributes(py::module_& module);
void bind_memory(py::module_& module);
void bind_agent(py::module_& module);
void bind_tasks(py::module_& module);
void bind_compiled(py::module_& module);
void bind_twins(py::module_& module);
void bind_training(py::module_& module);
namespace fock {
void bind_hamiltonians(py::module_& module);
void bind_photons(py::module_& module);
}  // namespace fock
namespace additive {
void bind_additive(py::module_& module);
}
namespace rules {
void bind_rules(py::module_& module);
}
namespace experts {
void bind_experts(py::module_& module);
}
namespace thought {
void bind_thought(py::module_& module);
}

/// An object that Python code may reach while it is at work: from another thread once the GIL is
/// released, or from a signal handler. Use it through lock().
template <class T>
struct Shared {
    /// For error messages.
    static constexpr const char* name = "the agent";

    T object;
    bool busy = false;
};

/// Sole use of a shared object. Make and destroy it with the GIL held.
template <class T>
class Lock {
  public:
    Lock(Shared<T>& shared, const char* name) : shared_(shared) {
        if (std::exchange(shared.busy, true))
            throw std::runtime_error(std::string(name) +
                                     " is busy; wait for its training to end, or give each "
                                     "thread its own copy()");
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { shared_.busy = false; }

    T& operator*() const { return shared_.object; }
    T* operator->() const { return &shared_.object; }

  private:
    Shared<T>& shared_;
};

/// Refuses an object that is at work, and does not wait for it.
template <class AnyShared>
[[nodiscard]] auto lock(AnyShared& shared) {
    return Lock(shared, AnyShared::name);
}

/// What a population needs of an agent. Its functions refer to the agent, which must outlive it.
struct Seating {
    template <class AnyShared>
    static Seating of(AnyShared& shared) {
        using Held = decltype(lock(shared));
        return {[&] { return std::make_shared<Held>(shared, AnyShared::name); },
                [&](const Task& task, bool uses_mask, std::optional<std::size_t> episode) {
                    return seat_for(shared.object, task, uses_mask, episode);
                }};
    }

    /// Returns the agent's lock.
    std::function<std::shared_ptr<void>()> hold;
    std::function<std::unique_ptr<Seat>(const Task&, bool, std::optional<std::size_t>)> seat;
};

struct SharedAgent : Shared<Agent> {
    std::optional<History> history{};
    Ranking ranking{};
    /// Kept from call to call, to spare their allocation.
    std::vector<Value> observation{}, action{};

    /// The history to record in. Call it with the GIL held.
    History& own_history() { return history ? *history : history.emplace(object); }
};

void bind_queries(py::class_<SharedAgent>& agent);
void bind_editing(py::class_<SharedAgent>& agent);
void bind_history(py::module_& module, py::class_<SharedAgent>& agent);

/// Reads a list of integers. Faster than pybind11's conversion, and names one that is too large.
inline void read_values(const py::list& list, std::vector<Value>& values) {
    values.clear();
    for (const py::handle item : list) {
        int overflow = 0;
        if (PyLong_Check(item.ptr()))
            values.push_back(PyLong_AsLongLongAndOverflow(item.ptr(), &overflow));
        if (!PyLong_Check(item.ptr()) || overflow != 0)
            refuse(std::string(py::repr(item)), " is not in the space; give one of its values");
    }
}

inline void read_observation(const Coupling& coupling, const py::list& list,
                             std::vector<Value>& values) {
    read_values(list, values);
    const std::size_t expected = coupling.percepts().factors().size();
    if (values.size() != expected)
        refuse("the observation has ", values.size(), " values; give ", expected);
}

/// A hyperedge's tail, head and pair of layers.
using EdgeNumbers = std::tuple<Index, Index, std::uint32_t>;

inline EdgeNumbers as_numbers(const Edge& edge) { return {edge.tail, edge.head, edge.pair}; }

inline std::vector<EdgeNumbers> as_numbers(const Path& path) {
    std::vector<EdgeNumbers> result;
    for (const Edge& edge : path) result.push_back(as_numbers(edge));
    return result;
}

inline Path as_path(const std::vector<EdgeNumbers>& numbers) {
    Path path;
    for (const auto& [tail, head, pair] : numbers) path.emplace_back(tail, head, pair);
    return path;
}

/// Throws if Ctrl-C was pressed. Needs the GIL.
inline void check_signals() {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// Returns job(checkpoint), which runs without the GIL. The checkpoint looks for Ctrl-C.
template <class Job>
auto interruptible(Job job) {
    const py::gil_scoped_release release;
    return job(Checkpoint([] {
        const py::gil_scoped_acquire acquire;
        check_signals();
    }));
}

/// Any array of numbers, converted if need be.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::vector<T> flattened(const Array<T>& array) {
    return {array.data(), array.data() + array.size()};
}

template <class Vector>
void read(const py::handle array, Vector& values) {
    const auto typed = array.cast<py::array_t<typename Vector::value_type, py::array::c_style>>();
    values.assign(typed.data(), typed.data() + typed.size());
}

/// Hands the values to NumPy without copying them.
template <class T>
py::array_t<T> to_array(std::vector<T> values) {
    auto owned = std::make_unique<std::vector<T>>(std::move(values));
    const py::capsule owner(owned.get(),
                            [](void* each) { delete static_cast<std::vector<T>*>(each); });
    const std::vector<T>* kept = owned.release();
    return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

/// Moves the vectors into a tuple of arrays.
template <class... Vectors>
py::tuple to_arrays(Vectors&... vectors) {
    return py::make_tuple(to_array(std::move(vectors))...);
}

inline py::dict as_dict(Archive::Columns columns) {
    py::dict arrays;
    for (auto& [name, column] : columns)
        arrays[py::str(name)] = std::visit(
            [](auto& values) -> py::object { return to_array(std::move(values)); }, column);
    return arrays;
}

template <class T>
bool read_column(const py::handle array, Archive::Column& column) {
    if (!py::isinstance<py::array_t<T>>(array)) return false;
    read(array, column.emplace<std::vector<T>>());
    return true;
}

/// Returns one that restores from what as_dict() returned.
inline Archive archive_of(const py::dict& arrays) {
    Archive::Columns columns;
    for (const auto& [key, array] : arrays) {
        const auto name = key.cast<std::string>();
        Archive::Column& column = columns[name];
        if (!(read_column<float>(array, column) || read_column<double>(array, column) ||
              read_column<std::int32_t>(array, column) ||
              read_column<std::uint64_t>(array, column)))
            refuse(name, " is no array of a type that is ever stored");
    }
    return Archive(std::move(columns));
}

inline py::tuple as_arrays(Record record) {
    return to_arrays(record.rewards, record.returns, record.lengths, record.layer_rewards);
}

/// Runs `job` without the GIL, taking it back only to look for Ctrl-C and to report progress.
template <class Job>
auto with_progress(const py::function& report, Job job) {
    const py::gil_scoped_release release;
    return job([&](std::uint64_t done) {
        const py::gil_scoped_acquire acquire;
        check_signals();
        report(done);
    });
}

/// The same for job(task, progress). Other Python threads may use `task` meanwhile, so the job gets
/// a copy, whose state the task then takes.
template <class Job>
py::tuple train_on_copy(Task& task, const py::function& report, Job job) {
    const std::unique_ptr<Task> own = task.clone();
    Record record =
        with_progress(report, [&](const Progress& progress) { return job(*own, progress); });
    task.restore(own->state());
    return as_arrays(std::move(record));
}

}  // namespace meps
