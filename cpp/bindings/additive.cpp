#include <numeric>
#include <set>

#include "bindings.hpp"
#include "meps/additive/training.hpp"

namespace meps::additive {
namespace {

/// A memory as it was, and what had been earned since the leaf before.
struct Leaf {
    std::uint64_t steps;
    IntervalMeans means;
    Archive::Columns memory;
};

struct SharedValueAgent : Shared<ValueAgent> {
    /// Those that Python has yet to take.
    std::vector<Leaf> leaves{};
    std::size_t room_for_leaves = 0;
    /// Kept from call to call, to spare their allocation.
    std::vector<double> observation{};
    std::vector<std::uint8_t> mask{};

    void add_leaf(Interval& interval) {
        Archive archive;
        object.memory().save(archive, object.design()->observables.size());
        leaves.push_back({object.steps(), interval.take(), archive.take()});
        for (const auto& [key, column] : leaves.back().memory) {
            const std::size_t bytes =
                std::visit([](const auto& all) { return all.size() * sizeof all[0]; }, column);
            if (bytes > room_for_leaves) {
                leaves.pop_back();
                refuse("the history is full; record less often with a larger record_every=");
            }
            room_for_leaves -= bytes;
        }
    }

    /// Takes an array of any shape, or a list.
    const double* read_numbers(const py::handle numbers) {
        if (PyList_CheckExact(numbers.ptr())) {
            observation.clear();
            for (const py::handle each : py::reinterpret_borrow<py::list>(numbers))
                observation.push_back(PyFloat_AsDouble(each.ptr()));
            if (PyErr_Occurred()) throw py::error_already_set();
        } else if (py::array_t<float, py::array::c_style>::check_(numbers)) {
            const auto array = py::reinterpret_borrow<py::array_t<float>>(numbers);
            observation.assign(array.data(), array.data() + array.size());
        } else {
            const auto array = numbers.cast<Array<double>>();
            observation.assign(array.data(), array.data() + array.size());
        }
        const std::size_t expected = object.design()->observables.size();
        if (observation.size() != expected)
            refuse("the observation has ", observation.size(), " numbers; give ", expected);
        return observation.data();
    }

    /// Takes bytes, which are empty for no mask.
    const std::vector<std::uint8_t>& read_mask(const py::bytes& flags) {
        const std::string_view view = flags;
        mask.assign(view.begin(), view.end());
        return mask;
    }
};

/// The heads without their padding, which is how Python numbers them.
template <class T>
py::array_t<T> unpadded(const Heads& heads, const T* padded, std::size_t rows = 1) {
    std::vector<T> result;
    for (std::size_t row = 0; row < rows; ++row, padded += heads.size())
        for (const Heads::Part& part : heads.parts())
            result.insert(result.end(), padded + part.first, padded + part.end);
    return to_array(std::move(result));
}

/// The inverse, for one row.
template <class T>
std::vector<T> padded(const Heads& heads, const std::vector<T>& plain) {
    std::vector<T> result(heads.size());
    std::size_t at = 0;
    for (const Heads::Part& part : heads.parts())
        for (Head head = part.first; head < part.end; ++head) result[head] = plain.at(at++);
    return result;
}

using PlainTail = std::vector<std::tuple<std::uint32_t, double, double, double>>;

Listed tail_of(const PlainTail& plain) {
    Listed tail;
    for (const auto& [at, low, high, excluded] : plain) tail.push_back({at, low, high, excluded});
    return tail;
}

/// Each rule is a tail, its h-values and its uses.
SharedValueAgent of_rules(
    const std::shared_ptr<Design>& made,
    const std::vector<std::tuple<PlainTail, std::vector<float>, std::uint64_t>>& rules) {
    const std::shared_ptr<const Design> design = made;
    const Heads& heads = present(design).heads;
    Layout layout;
    for (const auto& rule : rules) {
        require_known(layout.listed.emplace_back(tail_of(std::get<0>(rule))),
                      design->observables.size());
        layout.shares.push_back(1 / static_cast<float>(rules.size()));
    }
    Memory memory(std::move(layout), heads.blocks());
    Tail tail = no_tail;
    for (const auto& [conditions, h, uses] : rules) {
        const std::vector<float> all = padded(heads, h);
        memory.uses[++tail] = std::max<std::uint64_t>(uses, 1);
        std::copy(all.begin(), all.end(),
                  reinterpret_cast<float*>(&memory.h[tail * memory.blocks]));
    }
    return {{ValueAgent(design, std::move(memory), 0, 0)}};
}

void set_guards(SharedValueAgent& self,
                const std::vector<std::pair<PlainTail, std::vector<std::uint8_t>>>& plain) {
    const auto agent = lock(self);
    std::vector<Guard> guards;
    for (const auto& [tail, keeps] : plain)
        guards.push_back({tail_of(tail), padded(agent->design()->heads, keeps)});
    agent->set_guards(std::move(guards));
}

/// The first of the tails takes the h-value, and the others 0. They have the same clips.
void set_h(SharedValueAgent& self, const std::vector<Tail>& tails, Head head, double h) {
    const auto agent = lock(self);
    for (const Heads::Part& part : agent->design()->heads.parts()) {
        if (head < part.end - part.first) {
            for (const Tail tail : tails)
                agent->set_h(tail, part.first + head, std::exchange(h, 0));
            return;
        }
        head -= part.end - part.first;
    }
    refuse("there is no such head");
}

/// The distinct clips of the tails that have learned.
PlainTail all_conditions(SharedValueAgent& self) {
    const auto agent = lock(self);
    const Memory& memory = agent->memory();
    std::set<PlainTail::value_type> found;
    for (Tail tail = 0; tail < memory.uses.size(); ++tail)
        if (memory.uses[tail] > 0)
            for (const auto& [at, low, high, excluded] : memory.tails.conditions(tail))
                found.emplace(at, low, high, excluded);
    return {found.begin(), found.end()};
}

/// `masks` has a row for each observation, or one for all, or no columns.
py::array_t<double> allowed_values(SharedValueAgent& self, const Array<double>& rows,
                                   const Array<std::uint8_t>& masks) {
    const auto agent = lock(self);
    const Heads& heads = agent->design()->heads;
    const std::size_t width = agent->design()->observables.size();
    if (rows.ndim() != 2 || static_cast<std::size_t>(rows.shape(1)) != width || masks.ndim() != 2 ||
        (masks.shape(0) != 1 && masks.shape(0) != rows.shape(0)))
        refuse("each row must have ", width, " values and a mask");
    const auto count = static_cast<std::size_t>(rows.shape(0));
    const auto flags = static_cast<std::size_t>(masks.shape(1));
    const std::size_t stride = masks.shape(0) == 1 ? 0 : flags;
    const std::vector<double> values = interruptible([&](const Checkpoint& checkpoint) {
        std::vector<double> found(count * heads.size());
        for (std::size_t row = 0; row < count; ++row) {
            if (row % 4096 == 0) checkpoint();
            self.mask.assign(masks.data() + row * stride, masks.data() + row * stride + flags);
            agent->allowed_values(rows.data() + row * width, self.mask, &found[row * heads.size()]);
        }
        return found;
    });
    return unpadded(heads, values.data(), count);
}

/// Returns the tails' numbers, uses and h-values, how many conditions each has, and those. Last
/// come all cuts of the memory, each after its observable.
py::tuple listed(const ValueAgent& agent, const std::vector<Tail>& tails) {
    const Memory& memory = agent.memory();
    std::vector<std::uint64_t> numbers, uses, counts;
    std::vector<Block> h;
    std::vector<double> conditions;
    for (const Tail tail : tails) {
        if (memory.uses[tail] == 0) continue;
        numbers.push_back(tail);
        uses.push_back(memory.uses[tail]);
        const Block* first = &memory.h[tail * memory.blocks];
        h.insert(h.end(), first, first + memory.blocks);
        const std::vector<Condition> own = memory.tails.conditions(tail);
        counts.push_back(own.size());
        for (const auto& [observable, low, high, excluded] : own)
            conditions.insert(conditions.end(),
                              {static_cast<double>(observable), low, high, excluded});
    }
    std::vector<double> cuts;
    for (const Grid& grid : memory.tails.layout().grids)
        for (const Axis& axis : grid)
            for (const double cut : axis.cuts)
                cuts.insert(cuts.end(), {static_cast<double>(axis.observable), cut});
    const auto values =
        unpadded(agent.design()->heads, reinterpret_cast<const float*>(h.data()), uses.size());
    return py::make_tuple(to_array(std::move(numbers)), to_array(std::move(uses)), values,
                          to_array(std::move(counts)), to_array(std::move(conditions)),
                          to_array(std::move(cuts)));
}

py::object act(SharedValueAgent& self, const py::handle numbers, const py::bytes& mask) {
    const auto agent = lock(self);
    const std::vector<Value>& action = agent->act(self.read_numbers(numbers), self.read_mask(mask));
    return action.size() == 1 ? py::int_(action[0]) : py::cast(action);
}

py::tuple choice(SharedValueAgent& self, const py::handle numbers, const py::bytes& mask) {
    const auto agent = lock(self);
    const Heads& heads = agent->design()->heads;
    const auto found = agent->choice(self.read_numbers(numbers), self.read_mask(mask));
    std::vector<std::uint8_t> repeated(heads.size());
    for (const Head head : found.repeated) repeated[head] = 1;
    return py::make_tuple(found.repeats, found.explores, unpadded(heads, repeated.data()),
                          unpadded(heads, found.allowed.data()),
                          unpadded(heads, found.best.data()));
}

py::array_t<double> values_of_rows(SharedValueAgent& self, const Array<std::int32_t>& rows) {
    const auto agent = lock(self);
    const std::size_t width = agent->design()->observables.size();
    if (rows.ndim() != 2 || static_cast<std::size_t>(rows.shape(1)) != width)
        refuse("each row must have ", width, " values");
    const auto count = static_cast<std::size_t>(rows.shape(0));
    const std::vector<double> values = interruptible([&](const Checkpoint& checkpoint) {
        return listed_values(agent->memory(), rows.data(), count, width, checkpoint);
    });
    return unpadded(agent->design()->heads, values.data(), count);
}

py::tuple train_one(SharedValueAgent& self, Task& task, const Plan plan, const py::function& report,
                    Interval* interval) {
    const auto agent = lock(self);
    return train_on_copy(task, report, [&](Task& own, const Progress& progress) {
        return train(*agent, own, plan, progress, interval, [&] { self.add_leaf(*interval); });
    });
}

/// Returns the record, and the numbers and masks that the agent saw.
py::tuple play_traced(SharedValueAgent& self, Task& task, const Plan plan,
                      const py::function& report) {
    const auto agent = lock(self);
    Trace trace;
    py::tuple record = train_on_copy(task, report, [&](Task& own, const Progress& progress) {
        return train(*agent, own, plan, progress, nullptr, {}, &trace);
    });
    return py::make_tuple(record, to_array(std::move(trace.numbers)),
                          to_array(std::move(trace.masks)));
}

py::tuple train_many(SharedValueAgent& self, const Task& task, const Plan plan, std::size_t size,
                     std::uint64_t seed, std::size_t threads, const py::function& report) {
    // Other Python threads go on meanwhile, so the workers get copies.
    const ValueAgent agent = *lock(self);
    const std::unique_ptr<Task> own = task.clone();
    return as_arrays(with_progress(report, [&](const Progress& progress) {
        return train_ensemble(agent, *own, plan, size, seed, threads, progress);
    }));
}

void bind_design(py::module_& module) {
    module.attr("max_observables") = max_observables;
    module.attr("max_heads") = max_heads;
    module.attr("max_cuts") = max_cuts;
    using Observed = std::vector<std::tuple<Value, Value, bool, bool>>;
    using Acted = std::vector<std::tuple<Value, Value, bool>>;
    py::class_<Design, std::shared_ptr<Design>>(module, "ValueDesign")
        .def(py::init([](const Observed& observed, const Acted& acted, double discount,
                         std::size_t bodies, std::size_t bins) {
            std::vector<Observable> observables;
            for (const auto& [start, size, is_ordered, is_unbounded] : observed)
                observables.push_back({start, size, is_ordered, is_unbounded});
            std::vector<ActionFactor> factors;
            for (const auto& [start, size, is_ordered] : acted)
                factors.push_back({start, size, is_ordered});
            return Design(observables, factors, discount, {bodies, bins});
        }))
        .def("factors_of_parts", [](const Design& self) {
            std::vector<std::pair<std::size_t, std::size_t>> result;
            for (const auto& part : self.heads.parts())
                result.emplace_back(part.first_factor, part.end_factor);
            return result;
        });
}

}  // namespace

void bind_additive(py::module_& module) {
    bind_design(module);
    using Self = SharedValueAgent;
    using SharedDesign = const std::shared_ptr<Design>&;
    py::class_<Self>(module, "ValueAgent")
        .def(py::init([](SharedDesign design, std::uint64_t seed) {
            return Self{{ValueAgent(design, seed)}};
        }))
        .def_static("restored",
                    [](SharedDesign design, const py::dict& arrays) {
                        Archive archive = archive_of(arrays);
                        return Self{{ValueAgent::restored(design, archive)}};
                    })
        .def_static("of_leaf",
                    [](SharedDesign design, const py::dict& arrays, std::uint64_t steps) {
                        Archive archive = archive_of(arrays);
                        Memory memory = Memory::restored(archive, design->observables.size(),
                                                         design->heads.blocks());
                        archive.require_all_used();
                        return Self{{ValueAgent(design, std::move(memory), steps, steps)}};
                    })
        .def_static("of_rules", &of_rules)
        .def("state",
             [](Self& self) {
                 Archive archive;
                 lock(self)->save(archive);
                 return as_dict(archive.take());
             })
        .def("copy", [](Self& self) { return Self{{*lock(self)}}; })
        .def("act", &act)
        .def("learn", [](Self& self, double reward) { lock(self)->learn(reward); })
        .def("end_episode",
             [](Self& self, const py::handle numbers, bool truncated) {
                 const auto agent = lock(self);
                 agent->end_episode(numbers.is_none() ? nullptr : self.read_numbers(numbers),
                                    truncated);
             })
        .def("select_episode", [](Self& self, std::size_t at) { lock(self)->select_episode(at); })
        .def("abandon_episodes", [](Self& self) { lock(self)->abandon_episodes(); })
        .def("set_learning", [](Self& self, bool learning) { lock(self)->set_learning(learning); })
        .def("reseed", [](Self& self, std::uint64_t seed) { lock(self)->reseed(seed); })
        .def("explore", [](Self& self) { lock(self)->explore(); })
        .def("uniform", [](Self& self) { return lock(self)->random().uniform(); })
        .def("steps", [](Self& self) { return lock(self)->steps(); })
        .def("num_tails",
             [](Self& self) {
                 const auto agent = lock(self);
                 const std::vector<std::uint64_t>& uses = agent->memory().uses;
                 return uses.size() - std::count(uses.begin(), uses.end(), 0u);
             })
        .def("choice", &choice)
        .def("values",
             [](Self& self, const py::handle numbers) {
                 const auto agent = lock(self);
                 std::vector<double> values(agent->design()->heads.size());
                 agent->memory().values(agent->excited(self.read_numbers(numbers)).data(),
                                        values.data());
                 return unpadded(agent->design()->heads, values.data());
             })
        .def("values_of_rows", &values_of_rows)
        .def("allowed_values", &allowed_values)
        .def("all_conditions", &all_conditions)
        .def("set_guards", &set_guards)
        .def("set_h", &set_h)
        .def("take_first_of_ties", [](Self& self) { lock(self)->take_first_of_ties(); })
        .def("seating", &Seating::of<Self>, py::keep_alive<0, 1>())
        .def("play_traced", &play_traced)
        .def("excited_tails",
             [](Self& self, const py::handle numbers) {
                 const auto agent = lock(self);
                 return listed(*agent, agent->excited(self.read_numbers(numbers)));
             })
        .def("all_tails",
             [](Self& self) {
                 const auto agent = lock(self);
                 std::vector<Tail> tails(agent->memory().uses.size());
                 std::iota(tails.begin(), tails.end(), 0);
                 return listed(*agent, tails);
             })
        .def("stored_observations",
             [](Self& self, std::size_t most) {
                 const auto agent = lock(self);
                 const Steps& steps = agent->stored_steps();
                 const std::size_t count = std::min(most, steps.size());
                 std::vector<double> numbers;
                 for (std::size_t i = 0; i < count; ++i) {
                     const double* first = steps.observation(i * steps.size() / count);
                     numbers.insert(numbers.end(), first,
                                    first + agent->design()->observables.size());
                 }
                 return to_array(std::move(numbers));
             })
        .def_readwrite("room_for_leaves", &Self::room_for_leaves)
        .def("add_leaf",
             [](Self& self, Interval& interval) {
                 const auto agent = lock(self);
                 self.add_leaf(interval);
             })
        .def(
            "take_leaves",
            [](Self& self) {
                const auto agent = lock(self);
                py::list result;
                for (auto& [steps, means, memory] : std::exchange(self.leaves, {}))
                    result.append(py::make_tuple(steps, means.reward, means.episode_return,
                                                 means.episode_length, as_dict(std::move(memory))));
                return result;
            })
        .def("train", &train_one)
        .def("train_ensemble", &train_many);
}

}  // namespace meps::additive
