#include "meps/rules/decision_list.hpp"

#include <numeric>

namespace meps::rules {
namespace {

using Flags = std::vector<std::uint8_t>;
using Tests = std::vector<Test>;

/// A search ends early after this many changes in a row that gain nothing, for each line.
constexpr std::size_t patience = 40;

class Search {
  public:
    Search(const Choices& choices, const ListOptions& options)
        : choices_(choices), options_(options), random_(options.seed, Role::thought) {
        first_bin_.push_back(0);
        for (const auto& each : choices.observables)
            first_bin_.push_back(first_bin_.back() + each.size);
        bins_.resize(first_bin_.back());
        gains_.resize(choices.rows);
        fallback_.assign(choices.rows, 0);
        for (std::size_t action = choices.actions; action-- > 0;)
            overwrite(fallback_, action, [](std::size_t) { return true; });
    }

    std::pair<DecisionList, double> run(DecisionList list, const Checkpoint& checkpoint) {
        if (list.empty()) list.push_back({{}, 0});
        refit(list);
        double best = total(list);
        for (std::size_t idle = 0; work_ < options_.effort && idle < patience * list.size();) {
            if (checkpoint) checkpoint();
            DecisionList other = list;
            change(other);
            refit(other);
            const double found = total(other);
            idle = found < best - options_.price / 2 ? 0 : idle + 1;
            if (found <= best) best = found, list = std::move(other);
        }
        return {std::move(list), best};
    }

  private:
    const std::uint16_t* codes(std::size_t observable) const {
        return choices_.codes + observable * choices_.rows;
    }
    const float* costs(std::size_t action) const { return choices_.costs + action * choices_.rows; }

    double price(const Test& test) const {
        const auto& [size, is_ordered] = choices_.observables[test.observable];
        const bool has_two =
            is_ordered && test.low < test.high && test.low > 0 && test.high + 1u < size;
        return options_.price * (1 + has_two);
    }
    double price(const Tests& tests) const {
        double sum = options_.price;
        for (const Test& test : tests) sum += price(test);
        return sum;
    }

    /// Adds `weight` for each row that fails the test.
    void count_failures(const Test test, std::uint8_t weight, Flags& failures) {
        const std::uint16_t* __restrict code = codes(test.observable);
        std::uint8_t* __restrict into = failures.data();
        const auto width = static_cast<std::uint16_t>(test.high - test.low);
        for (std::size_t row = 0, rows = choices_.rows; row < rows; ++row) {
            const bool is_inside = static_cast<std::uint16_t>(code[row] - test.low) <= width;
            into[row] += is_inside == test.is_negated ? weight : 0;
        }
        work_ += static_cast<double>(choices_.rows) / 8;
    }
    Flags failures(const Tests& tests) {
        Flags found(choices_.rows);
        for (const Test& test : tests) count_failures(test, 1, found);
        return found;
    }

    /// Gives the rows that pass, and where the action is allowed, its cost.
    template <class Passes>
    void overwrite(std::vector<float>& paid, std::size_t action, Passes passes) {
        const float* __restrict cost = costs(action);
        float* __restrict into = paid.data();
        for (std::size_t row = 0, rows = choices_.rows; row < rows; ++row) {
            const float own = cost[row], before = into[row];
            into[row] = passes(row) & (own == own) ? own : before;
        }
        work_ += static_cast<double>(choices_.rows) / 4;
    }
    void overwrite(std::vector<float>& paid, const Line& line) {
        const Flags failed = failures(line.tests);
        overwrite(paid, line.action, [at = failed.data()](std::size_t row) { return !at[row]; });
    }

    /// What each row pays under the lines from `first` on.
    std::vector<float> paid(const DecisionList& list, std::size_t first) {
        std::vector<float> found = fallback_;
        for (std::size_t at = list.size(); at-- > first;) overwrite(found, list[at]);
        return found;
    }
    double total(const DecisionList& list) {
        const std::vector<float> each = paid(list, 0);
        double sum = std::accumulate(each.begin(), each.end(), -options_.price);
        for (const Line& line : list) sum += price(line.tests);
        return sum;
    }

    /// By row, the number of the line that decides it.
    Flags deciders(const DecisionList& list) {
        Flags found(choices_.rows, static_cast<std::uint8_t>(list.size() - 1));
        for (std::size_t at = list.size() - 1; at-- > 0;) {
            const Flags failed = failures(list[at].tests);
            const std::uint8_t* __restrict fails = failed.data();
            const float* __restrict cost = costs(list[at].action);
            std::uint8_t* __restrict into = found.data();
            for (std::size_t row = 0, rows = choices_.rows; row < rows; ++row)
                into[row] = !fails[row] & (cost[row] == cost[row]) ? static_cast<std::uint8_t>(at)
                                                                   : into[row];
        }
        return found;
    }

    /// Sets what each row would gain from a line at `place`, where it now pays `below`.
    void set_gains(const Flags& decided, std::size_t place, const std::vector<float>& below,
                   std::size_t action) {
        const float* __restrict cost = costs(action), * __restrict before = below.data();
        const std::uint8_t* __restrict by = decided.data();
        float* __restrict into = gains_.data();
        const auto first = static_cast<std::uint8_t>(place);
        for (std::size_t row = 0, rows = choices_.rows; row < rows; ++row) {
            const float gain = before[row] - cost[row];
            into[row] = (by[row] >= first) & (gain == gain) ? gain : 0;
        }
        work_ += static_cast<double>(choices_.rows) / 4;
    }

    /// Sums the gains by the codes of each observable, over the rows that pass the tests of all
    /// other observables. Returns the gain of those that pass all.
    double fill_bins(const Tests& tests) {
        // A sum of 16 + i is the failure of test i alone, and more are at least 32.
        Flags failed(choices_.rows);
        for (std::size_t i = 0; i < tests.size(); ++i)
            count_failures(tests[i], static_cast<std::uint8_t>(16 + i), failed);
        std::fill(bins_.begin(), bins_.end(), 0.0);
        near_.resize(choices_.rows), inside_.resize(choices_.rows);
        std::size_t near = 0, inside = 0;
        for (std::uint32_t row = 0; row < choices_.rows; ++row) {
            const bool matters = gains_[row] != 0;
            near_[near] = inside_[inside] = row;
            near += matters & (failed[row] >> 4 == 1);
            inside += matters & (failed[row] == 0);
        }
        for (std::size_t i = 0; i < near; ++i) {
            const std::uint32_t row = near_[i], observable = tests[failed[row] - 16].observable;
            bins_[first_bin_[observable] + codes(observable)[row]] += gains_[row];
        }
        const std::size_t count = choices_.observables.size();
        for (std::size_t observable = 0; observable < count; ++observable) {
            double* bin = &bins_[first_bin_[observable]];
            const std::uint16_t* code = codes(observable);
            for (std::size_t i = 0; i < inside; ++i) bin[code[inside_[i]]] += gains_[inside_[i]];
        }
        work_ += static_cast<double>(choices_.rows + 2 * near + inside * count + 4 * bins_.size());
        double gain = 0;
        for (std::size_t i = 0; i < inside; ++i) gain += gains_[inside_[i]];
        return gain;
    }

    struct Move {
        /// Net of the test's price.
        double gain;
        Test test;
        bool is_removal;
    };

    Move best_move(std::uint32_t observable) const {
        const auto& [size, is_ordered] = choices_.observables[observable];
        const double* bin = &bins_[first_bin_[observable]];
        const double whole = std::accumulate(bin, bin + size, 0.0), one = options_.price;
        Move best{whole, {observable, 0, 0, false}, true};
        const auto consider = [&](double gain, std::size_t low, std::size_t high, bool is_negated) {
            if (gain <= best.gain) return;
            const auto code = [](std::size_t at) { return static_cast<std::uint16_t>(at); };
            best = {gain, {observable, code(low), code(high), is_negated}, false};
        };
        double sum = 0, least = 0;
        for (std::size_t at = 0, after_least = 0; at < size; ++at) {
            if (sum <= least) least = sum, after_least = at;
            if (is_ordered) consider(whole - sum - one, at, size - 1, false);
            sum += bin[at];
            if (is_ordered) consider(sum - one, 0, at, false);
            if (is_ordered) consider(sum - least - 2 * one, after_least, at, false);
            consider(bin[at] - one, at, at, false);
            if (!is_ordered) consider(whole - bin[at] - one, at, at, true);
        }
        return best;
    }

    /// Changes one test at a time while that helps. Returns the line's gain net of its price.
    double climb(Tests& tests) {
        for (;;) {
            const double gain = fill_bins(tests);
            // Rounding must not pass for a gain, or this would never end.
            Move best{options_.price / 16, {}, false};
            Tests::iterator changed = tests.end();
            bool is_found = false;
            for (std::uint32_t at = 0; at < choices_.observables.size(); ++at) {
                const auto own = std::find_if(tests.begin(), tests.end(),
                                              [&](const Test& t) { return t.observable == at; });
                if (own == tests.end() && tests.size() >= options_.bodies) continue;
                Move move = best_move(at);
                move.gain -= gain - (own == tests.end() ? 0 : price(*own));
                if (move.gain > best.gain) best = move, changed = own, is_found = true;
            }
            if (!is_found || (best.is_removal && changed == tests.end()))
                return gain - price(tests);
            if (changed != tests.end()) tests.erase(changed);
            if (!best.is_removal) tests.push_back(best.test);
        }
    }

    /// Refits each line to the others, last first, and drops those that do not earn their price.
    void refit(DecisionList& list) {
        const Flags decided = deciders(list);
        std::vector<float> below = fallback_;
        double most = -INFINITY;
        for (std::uint32_t action = 0; action < choices_.actions; ++action) {
            set_gains(decided, list.size() - 1, below, action);
            const double gain = std::accumulate(gains_.begin(), gains_.end(), 0.0);
            if (gain > most) most = gain, list.back().action = action;
        }
        overwrite(below, list.back());
        for (std::size_t at = list.size() - 1; at-- > 0;) {
            set_gains(decided, at, below, list[at].action);
            if (climb(list[at].tests) > 0)
                overwrite(below, list[at]);
            else
                list.erase(list.begin() + static_cast<std::ptrdiff_t>(at));
        }
    }

    /// Tests that the row passes, on a few observables, with the codes of other rows as bounds.
    Tests around(std::size_t row) {
        Tests tests;
        for (std::size_t left = 1 + random_.below(options_.bodies); left > 0; --left) {
            const auto at = static_cast<std::uint32_t>(random_.below(choices_.observables.size()));
            const auto is_same = [&](const Test& test) { return test.observable == at; };
            if (std::any_of(tests.begin(), tests.end(), is_same)) continue;
            const auto& [size, is_ordered] = choices_.observables[at];
            const std::uint16_t own = codes(at)[row],
                                other = codes(at)[random_.below(choices_.rows)];
            const auto between = static_cast<std::uint16_t>((own + other) / 2);
            Test test{at, own, own, false};
            if (is_ordered && other < own)
                test = {at, between, static_cast<std::uint16_t>(size - 1), false};
            if (is_ordered && other > own) test = {at, 0, between, false};
            tests.push_back(test);
        }
        return tests;
    }

    /// Adds the best of a few lines, each grown around a row that is drawn by what it pays.
    void insert(DecisionList& list) {
        std::vector<float> sums = paid(list, 0);
        std::partial_sum(sums.begin(), sums.end(), sums.begin());
        if (!(sums.back() > 0)) return;
        const Flags decided = deciders(list);
        Line best{};
        std::size_t best_place = 0;
        double most = -INFINITY;
        for (int attempt = 0; attempt < 3; ++attempt) {
            const auto drawn = static_cast<float>(random_.uniform() * sums.back());
            const auto row = static_cast<std::size_t>(
                std::upper_bound(sums.begin(), sums.end() - 1, drawn) - sums.begin());
            Line line{around(row), 0};
            for (std::uint32_t action = 1; action < choices_.actions; ++action)
                if (const float so_far = costs(line.action)[row];
                    costs(action)[row] < so_far || std::isnan(so_far))
                    line.action = action;
            const std::size_t place =
                random_.below(2) ? decided[row] : random_.below(decided[row] + 1);
            set_gains(decided, place, paid(list, place), line.action);
            if (const double gain = climb(line.tests); gain > most)
                most = gain, best = line, best_place = place;
        }
        list.insert(list.begin() + static_cast<std::ptrdiff_t>(best_place), best);
    }

    void change(DecisionList& list) {
        const auto any_line = [&] {
            return list.begin() + static_cast<std::ptrdiff_t>(random_.below(list.size() - 1));
        };
        const double kind = list.size() > 1 ? random_.uniform() : 1;
        if (kind < 0.15) {
            const auto from = any_line();
            std::iter_swap(from, any_line());
        } else if (kind < 0.25) {
            // A test that is dropped makes room for another.
            Tests& tests = any_line()->tests;
            if (!tests.empty())
                tests.erase(tests.begin() +
                            static_cast<std::ptrdiff_t>(random_.below(tests.size())));
        } else if (kind < 0.32) {
            // The last line changes its action only when some other takes over its rows.
            list.erase(any_line());
            list.back().action = static_cast<std::uint32_t>(random_.below(choices_.actions));
            insert(list);
        } else {
            if (kind < 0.45 || (list.size() == options_.lines && kind < 1)) list.erase(any_line());
            if (list.size() < options_.lines) insert(list);
        }
    }

    const Choices& choices_;
    const ListOptions& options_;
    Random random_;
    double work_ = 0;
    /// By row: the cost of the first allowed action.
    std::vector<float> fallback_;

    // Room to work in.
    std::vector<float> gains_;
    std::vector<std::size_t> first_bin_;
    std::vector<double> bins_;
    std::vector<std::uint32_t> near_, inside_;
};

void require_valid(const Choices& choices, const DecisionList& list, const ListOptions& options) {
    require_between("lines", static_cast<double>(options.lines), 1, 255);
    require_between("bodies", static_cast<double>(options.bodies), 1, 8);
    require_between("the number of rows", static_cast<double>(choices.rows), 1, 1 << 24);
    if (choices.actions == 0 || choices.observables.empty() || !(options.price > 0))
        refuse("a list needs actions, observables and a positive price");
    const std::uint16_t* code = choices.codes;
    for (const auto& each : choices.observables) {
        require_between("an observable's size", each.size, 1, 1 << 16);
        for (std::size_t row = 0; row < choices.rows; ++row)
            if (*code++ >= each.size) refuse("a code lies outside its observable");
    }
    bool fits = list.size() <= options.lines && (list.empty() || list.back().tests.empty());
    for (const auto& [tests, action] : list) {
        fits &= action < choices.actions && tests.size() <= options.bodies;
        for (const Test& test : tests)
            fits &= test.observable < choices.observables.size() && test.low <= test.high;
    }
    if (!fits) refuse("the list to start from does not fit the choices and options");
}

}  // namespace

std::pair<DecisionList, double> fit_list(const Choices& choices, DecisionList start,
                                         const ListOptions& options, const Checkpoint& checkpoint) {
    require_valid(choices, start, options);
    return Search(choices, options).run(std::move(start), checkpoint);
}

}  // namespace meps::rules
