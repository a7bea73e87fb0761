#include "bindings.hpp"
#include "meps/experts/series/monitor.hpp"
#include "meps/experts/training.hpp"

namespace meps::experts {
namespace {

struct SharedHierarchy : Shared<Hierarchy> {
    static constexpr const char* name = "the hierarchy";
};

/// Layer, field and member.
using Place = std::array<std::size_t, 3>;

/// Binds a question about one Expert.
template <class Question>
auto about(Question question) {
    return [question](SharedHierarchy& self, Place place) {
        const auto hierarchy = lock(self);
        const Layer& layer = hierarchy->layers().at(place[0]);
        if (place[1] >= layer.fields()) refuse("the layer has no field ", place[1]);
        return question(layer.grids().at(place[2]), place[1]);
    };
}

py::array_t<Cluster> winners(SharedHierarchy& self, std::size_t level) {
    const auto hierarchy = lock(self);
    const Layer& layer = hierarchy->layers().at(level);
    py::array_t<Cluster> result(static_cast<py::ssize_t>(layer.fields() * layer.grids().size()));
    Cluster* next = result.mutable_data();
    for (std::size_t field = 0; field < layer.fields(); ++field)
        for (const ExpertGrid& grid : layer.grids()) *next++ = grid.match(field).cluster;
    return result;
}

py::array_t<float> centres(const ExpertGrid& grid, std::size_t field) {
    const Points& points = grid.centres(field);
    py::array_t<float> result({points.size(), points.width()});
    for (std::size_t k = 0; k < points.size(); ++k)
        std::copy_n(points[k], points.width(), result.mutable_data(k));
    return result;
}

py::tuple table(const ExpertGrid& grid, std::size_t field) {
    const SequenceTable& rows = grid.table(field);
    std::vector<Cluster> sequences;
    std::vector<double> counts, rewards;
    for (SequenceTable::Row row = 0; row < rows.size(); ++row) {
        const Cluster* first = rows.clusters(row);
        sequences.insert(sequences.end(), first, first + grid.settings().length());
        counts.push_back(rows.count(row));
        double reward = 0;
        for (std::size_t ahead = 1; ahead <= grid.settings().lookahead; ++ahead)
            reward += rows.earned(row, ahead, 0) - rows.earned(row, ahead, 1);
        rewards.push_back(reward);
    }
    return to_arrays(sequences, counts, rewards);
}

py::dict present_state(const ExpertGrid& grid, std::size_t field) {
    const Expert& expert = grid.expert(field);
    const TemporalPooler& temporal = expert.temporal;
    const Belief& belief = temporal.belief();
    py::dict state("winner"_a = temporal.winner(), "expected"_a = temporal.expected(),
                   "prediction"_a = to_array(temporal.prediction()),
                   "output"_a = to_array(temporal.output()),
                   "sequences"_a = to_array(belief.sequences),
                   "probabilities"_a = to_array(belief.probabilities), "slot"_a = belief.slot,
                   "position"_a = belief.position);
    if (const auto& planner = expert.planner) {
        state["aim"] = planner->aim();
        state["goal"] = to_array(planner->goal()[0]) - to_array(planner->goal()[1]);
        state["values"] = to_array(planner->values(0)) - to_array(planner->values(1));
    }
    return state;
}

py::tuple run(SharedHierarchy& self, const Array<float>& stream,
              std::optional<Array<double>> rewards, bool learns, bool demonstrated,
              std::size_t threads, bool keeps_outputs) {
    const auto hierarchy = lock(self);
    const auto size = static_cast<std::size_t>(stream.size());
    const std::size_t steps = size / hierarchy->input_size();
    if (size % hierarchy->input_size() != 0) refuse("the stream ends within an observation");
    if (rewards && static_cast<std::size_t>(rewards->size()) != steps)
        refuse("there are ", rewards->size(), " rewards for ", steps, " observations");
    const float* observations = stream.data();
    const double* earned = rewards ? rewards->data() : nullptr;
    Trace trace;
    trace.keeps_outputs = keeps_outputs;
    interruptible([&](const Checkpoint& checkpoint) {
        hierarchy->run(observations, steps, earned, {0, learns, demonstrated}, threads, &trace,
                       checkpoint);
    });
    return to_arrays(trace.winners, trace.events, trace.expected, trace.probabilities, trace.errors,
                     trace.outputs);
}

void step(SharedHierarchy& self, const Array<float>& observation, double reward, bool learns) {
    const auto hierarchy = lock(self);
    if (static_cast<std::size_t>(observation.size()) != hierarchy->input_size())
        refuse("the observation has ", observation.size(), " numbers");
    const float* values = observation.data();
    const py::gil_scoped_release release;
    hierarchy->step(values, {reward, learns, false});
}

py::dict stored_columns(SharedHierarchy& self) { return as_dict(lock(self)->state()); }

void restore(SharedHierarchy& self, const py::dict& arrays) {
    const auto hierarchy = lock(self);
    hierarchy->restore(archive_of(arrays).take());
}

void bind_wiring(py::module_& module) {
    module.attr("never") = never;
    module.attr("max_clusters") = max_clusters;
    module.attr("max_experts") = max_experts;
    module.attr("max_look") = max_look;
    py::class_<Settings>(module, "ExpertSettings")
        .def(py::init([](std::size_t clusters, std::size_t buffer, std::size_t batch,
                         std::size_t period, double learning_rate, int boosting,
                         std::uint64_t boost_after, std::uint64_t freeze_after,
                         std::size_t lookbehind, std::size_t lookahead, std::size_t sequences,
                         double count_limit, double context_prior, int projection, int events,
                         double discount, double reward_weight, double exploration,
                         std::uint64_t frustration) {
                 return Settings{clusters,       buffer,
                                 batch,          period,
                                 learning_rate,  Boosting{boosting},
                                 boost_after,    freeze_after,
                                 lookbehind,     lookahead,
                                 sequences,      count_limit,
                                 context_prior,  Projection{projection},
                                 Events{events}, discount,
                                 reward_weight,  exploration,
                                 frustration};
             }),
             py::kw_only(), "clusters"_a, "buffer"_a, "batch"_a, "period"_a, "learning_rate"_a,
             "boosting"_a, "boost_after"_a, "freeze_after"_a, "lookbehind"_a, "lookahead"_a,
             "sequences"_a, "count_limit"_a, "context_prior"_a, "projection"_a, "events"_a,
             "discount"_a, "reward_weight"_a, "exploration"_a, "frustration"_a);

    py::class_<Wiring>(module, "Wiring")
        .def(py::init([](std::vector<Settings> members, int competition, int sharing,
                         const Array<std::size_t>& origins, const Array<std::size_t>& runs,
                         std::size_t run_length,
                         const std::vector<std::tuple<std::size_t, std::size_t, bool>>& slots,
                         const Array<std::int64_t>& providers) {
            Wiring wiring{std::move(members),
                          Competition{competition},
                          Sharing{sharing},
                          flattened(origins),
                          flattened(runs),
                          run_length,
                          {},
                          flattened(providers)};
            for (const auto& [layer, member, hears_output] : slots)
                wiring.slots.push_back({layer, member, hears_output});
            return wiring;
        }));
    module.def("check_wirings", &check_wirings);
}

using Allowed = std::optional<std::vector<std::uint8_t>>;

std::vector<double> action_weights(const Actuators& actuators, SharedHierarchy& shared,
                                   const Allowed& allowed) {
    const auto hierarchy = lock(shared);
    actuators.require_fit(*hierarchy);
    if (allowed && allowed->size() != hierarchy->actuators()) refuse("the mask has another size");
    std::vector<double> weights;
    actuators.weigh(*hierarchy, allowed ? allowed->data() : nullptr, weights);
    return weights;
}

py::tuple train_actor(Actor& actor, SharedHierarchy& shared, Task& task, const Plan plan,
                      const py::function& report) {
    const auto hierarchy = lock(shared);
    return train_on_copy(task, report, [&](Task& own, const Progress& progress) {
        return train(*hierarchy, actor, own, plan, progress);
    });
}

py::tuple train_actors(const Actor& actor, SharedHierarchy& shared, const Task& task,
                       const Plan plan, std::size_t size, std::uint64_t seed, std::size_t threads,
                       const py::function& report) {
    // Other Python threads go on meanwhile, so the workers get copies.
    const Hierarchy hierarchy = *lock(shared);
    const std::unique_ptr<Task> own = task.clone();
    return as_arrays(with_progress(report, [&](const Progress& progress) {
        return train_ensemble(hierarchy, actor, *own, plan, size, seed, threads, progress);
    }));
}

void bind_acting(py::module_& module) {
    py::class_<Actuators>(module, "Actuators")
        .def(py::init<std::vector<std::size_t>, double, bool>())
        .def(py::pickle(
            [](const Actuators& self) {
                return std::tuple(self.factors, self.weight, self.is_greedy);
            },
            [](const std::tuple<std::vector<std::size_t>, double, bool>& kept) {
                return Actuators{std::get<0>(kept), std::get<1>(kept), std::get<2>(kept)};
            }))
        .def("weights", &action_weights)
        .def("draw",
             [](const Actuators& self, SharedHierarchy& shared, const Allowed& allowed,
                Random& random) {
                 std::vector<Value> positions(self.factors.size());
                 self.draw(action_weights(self, shared, allowed), random, positions.data());
                 return positions;
             })
        .def("wanted", [](const Actuators& self, SharedHierarchy& shared) {
            const auto hierarchy = lock(shared);
            self.require_fit(*hierarchy);
            return self.wanted(*hierarchy);
        });

    py::class_<Actor>(module, "ExpertActor")
        .def(py::init<Actuators, bool, Random, std::vector<float>, std::vector<double>, double>())
        .def("state",
             [](const Actor& self) {
                 return py::make_tuple(Random(self.random), to_array(self.seen),
                                       to_array(self.acted), self.reward, self.allowed);
             })
        .def("train", &train_actor)
        .def("train_ensemble", &train_actors);
}

struct SharedMonitor : Shared<series::Monitor> {
    static constexpr const char* name = "the monitor";
};

/// Returns the scores, the forecast before each step, and the alarms.
py::tuple watch(SharedMonitor& self, const Array<double>& series) {
    const auto monitor = lock(self);
    const std::size_t width = monitor->channels();
    const std::vector<double> values = flattened(series);
    if (values.size() % width != 0) refuse("the series ends within a step");
    std::vector<double> scores(values.size() / width), forecasts(values.size());
    std::vector<series::Alarm> alarms;
    const auto take = [&](const Checkpoint& checkpoint) {
        for (std::size_t t = 0; t < scores.size(); ++t) {
            monitor->expect(&forecasts[t * width]);
            scores[t] = monitor->step(&values[t * width], alarms);
            if ((t + 1) % (1 + 2048 / width) == 0) checkpoint();
        }
    };
    interruptible(take);
    py::list listed;
    for (const series::Alarm& each : alarms)
        listed.append(py::make_tuple(each.step, each.channel, each.view.steps, each.view.of_changes,
                                     static_cast<int>(each.cause), each.score, each.observed,
                                     each.expected));
    return py::make_tuple(to_array(std::move(scores)), to_array(std::move(forecasts)), listed);
}

void bind_monitor(py::module_& module) {
    module.attr("largest_series_value") = series::largest_value;
    module.attr("series_warm_up") = static_cast<int>(series::warm_up);
    py::class_<SharedMonitor>(module, "Monitor")
        .def(py::init([](std::size_t count, bool forecasts) {
            return SharedMonitor{{series::Monitor(count, forecasts)}};
        }))
        .def("watch", &watch)
        .def("steps", [](SharedMonitor& self) { return lock(self)->steps(); })
        .def("forecast",
             [](SharedMonitor& self, std::size_t steps) {
                 const auto monitor = lock(self);
                 return to_array(interruptible([&](const Checkpoint& checkpoint) {
                     return monitor->forecast(steps, checkpoint);
                 }));
             })
        .def("levels",
             [](SharedMonitor& self, std::size_t channel) {
                 const auto monitor = lock(self);
                 const series::Centres& levels = monitor->levels(channel);
                 return py::make_tuple(to_array(levels.column(0)), to_array(levels.counts()));
             })
        .def("state",
             [](SharedMonitor& self) {
                 Archive archive;
                 lock(self)->exchange(archive);
                 return as_dict(archive.take());
             })
        .def("restore", [](SharedMonitor& self, const py::dict& arrays) {
            Archive archive = archive_of(arrays);
            lock(self)->exchange(archive);
            archive.require_all_used();
        });
}

}  // namespace

void bind_experts(py::module_& module) {
    bind_wiring(module);
    bind_acting(module);
    bind_monitor(module);
    py::class_<SharedHierarchy>(module, "Hierarchy")
        .def(py::init([](std::size_t input_size, std::size_t actuators,
                         const std::vector<Wiring>& wirings, std::uint64_t seed) {
            return SharedHierarchy{{Hierarchy(input_size, actuators, wirings, seed)}};
        }))
        .def("set_centres",
             [](SharedHierarchy& self, std::size_t layer, std::size_t member,
                const Array<float>& values) {
                 lock(self)->set_centres(layer, member, values.data(),
                                         static_cast<std::size_t>(values.size()));
             })
        .def("run", &run)
        .def("step", &step)
        .def("end", [](SharedHierarchy& self, bool learns) { lock(self)->end(learns); })
        .def("copy",
             [](SharedHierarchy& self, std::optional<std::uint64_t> seed) {
                 SharedHierarchy twin{{*lock(self)}};
                 if (seed) twin.object.reseed(*seed);
                 return twin;
             })
        .def("state", &stored_columns)
        .def("restore", &restore)
        .def("centres", about(&centres))
        .def("buffered",
             about([](const ExpertGrid& grid, std::size_t field) { return grid.buffered(field); }))
        .def("table", about(&table))
        .def("present", about(&present_state))
        .def("landings",
             [](SharedHierarchy& self, Place place, Cluster from, Cluster aim) {
                 return about([&](const ExpertGrid& grid, std::size_t field) {
                     return grid.influence(field).distribution(from, aim);
                 })(self, place);
             })
        .def("winners", &winners);
}

}  // namespace meps::experts
