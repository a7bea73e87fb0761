#include "meps/fock/gradients.hpp"

#include <algorithm>
#include <type_traits>

namespace meps::fock {
namespace {

/// A width that the compiler knows, so that a state vector's loops over it vanish.
constexpr std::integral_constant<std::size_t, 1> single;

/// The terms of a generator, on a state with `width` numbers for each state of the sector.
class Terms {
  public:
    Terms(const Sector& sector, const Generator& generator)
        : sector_(sector), generator_(generator), outflows_(sector.basis.size()) {
        for (const std::size_t count : {generator.amplitudes.size(), generator.rates.size()})
            if (count != 0 && count != sector.num_elements())
                refuse("give an amplitude and a rate for each element, or for none");
        for (std::size_t i = 0; i < generator.rates.size(); ++i) {
            require_between("a rate", generator.rates[i], 0, max_phase);
            outflows_[sector.sources[i]] += generator.rates[i];
        }
    }

  protected:
    std::size_t num_states() const { return outflows_.size(); }
    double largest_outflow() const { return *std::max_element(outflows_.begin(), outflows_.end()); }

    double hamiltonian_norm() const {
        Elements sizes{std::vector<double>(sector_.num_elements()), {}};
        for (std::size_t i = 0; i < generator_.amplitudes.size(); ++i)
            sizes.real[i] = std::sqrt(intensity(generator_.amplitudes[i]));
        return Propagator(sector_, sizes).norm();
    }

    /// out += -i H in, or +i H in for the adjoint.
    template <class Width>
    void add_hamiltonian(const Complex* __restrict in, Complex* __restrict out, Width width,
                         bool adjoint) const {
        const double sign = adjoint ? 1 : -1;
        for (std::size_t i = 0; i < generator_.amplitudes.size(); ++i) {
            const std::size_t from = sector_.sources[i] * width, to = sector_.targets[i] * width;
            const Complex amplitude = sign * generator_.amplitudes[i];
            const Complex forward(-amplitude.imag(), amplitude.real());
            const Complex backward(amplitude.imag(), amplitude.real());
            for (std::size_t j = 0; j < width; ++j) out[to + j] += times(forward, in[from + j]);
            for (std::size_t j = 0; j < width; ++j) out[from + j] += times(backward, in[to + j]);
        }
    }

    /// Adds `scale` times the gradient of Re <left| -i H |right> by the amplitudes.
    template <class Width>
    void add_by_amplitudes(const Complex* left, const Complex* right, Width width, double scale,
                           Generator& gradient) const {
        for (std::size_t i = 0; i < gradient.amplitudes.size(); ++i) {
            const std::size_t from = sector_.sources[i] * width, to = sector_.targets[i] * width;
            Complex sum = 0;
            for (std::size_t j = 0; j < width; ++j)
                sum += times(left[to + j], std::conj(right[from + j])) -
                       times(std::conj(left[from + j]), right[to + j]);
            gradient.amplitudes[i] += Complex(-scale * sum.imag(), scale * sum.real());
        }
    }

    const Sector& sector_;
    const Generator& generator_;
    /// By state: the sum of its rates.
    std::vector<double> outflows_;
};

// Each kind of state says how the generator L acts on it: apply() adds L in, or the adjoint's
// image, to a cleared `out`, and add_gradient() differentiates Re <left| L |right>.

struct StateVector : Terms {
    using Terms::Terms;

    std::size_t size() const { return num_states(); }
    double norm() const { return hamiltonian_norm(); }
    std::size_t place(State state) const { return state; }
    static double probability(Complex entry) { return intensity(entry); }
    static Complex probability_gradient(Complex entry) { return 2.0 * entry; }
    void remove(State state, Complex* all) const { all[state] = 0; }

    void apply(const Complex* in, Complex* out, bool adjoint) const {
        add_hamiltonian(in, out, single, adjoint);
    }
    void add_gradient(const Complex* left, const Complex* right, double scale,
                      Generator& gradient) const {
        add_by_amplitudes(left, right, single, scale, gradient);
    }
};

struct Populations : Terms {
    using Terms::Terms;

    std::size_t size() const { return num_states(); }
    double norm() const { return 2 * largest_outflow(); }
    std::size_t place(State state) const { return state; }
    static double probability(Complex entry) { return std::max(entry.real(), 0.0); }
    static Complex probability_gradient(Complex) { return 1; }
    void remove(State state, Complex* all) const { all[state] = 0; }

    void apply(const Complex* in, Complex* out, bool adjoint) const {
        for (std::size_t i = 0; i < generator_.rates.size(); ++i) {
            const State from = sector_.sources[i], to = sector_.targets[i];
            out[adjoint ? from : to] += generator_.rates[i] * in[adjoint ? to : from];
        }
        for (std::size_t state = 0; state < size(); ++state)
            out[state] -= outflows_[state] * in[state];
    }
    void add_gradient(const Complex* left, const Complex* right, double scale,
                      Generator& gradient) const {
        for (std::size_t i = 0; i < gradient.rates.size(); ++i) {
            const State from = sector_.sources[i], to = sector_.targets[i];
            gradient.rates[i] += scale * (left[to] - left[from]).real() * right[from].real();
        }
    }
};

/// All its matrices are Hermitian, so one side of each product is worked out and then mirrored.
struct DensityMatrix : Terms {
    using Terms::Terms;

    std::size_t size() const { return num_states() * num_states(); }
    double norm() const { return 2 * (hamiltonian_norm() + largest_outflow()); }
    std::size_t place(State state) const { return state * (num_states() + 1); }
    static double probability(Complex entry) { return Populations::probability(entry); }
    static Complex probability_gradient(Complex) { return 1; }

    void remove(State state, Complex* all) const {
        const std::size_t n = num_states();
        for (std::size_t j = 0; j < n; ++j) all[state * n + j] = all[j * n + state] = 0;
    }

    void apply(const Complex* in, Complex* out, bool adjoint) const {
        const std::size_t n = num_states();
        add_hamiltonian(in, out, n, adjoint);
        for (std::size_t row = 0; row < n; ++row)
            for (std::size_t column = 0; column <= row; ++column) {
                const double decay = (outflows_[row] + outflows_[column]) / 2;
                const Complex sum = out[row * n + column] + std::conj(out[column * n + row]) -
                                    decay * in[row * n + column];
                out[column * n + row] = std::conj(sum);
                out[row * n + column] = sum;
            }
        for (std::size_t i = 0; i < generator_.rates.size(); ++i) {
            const std::size_t from = place(sector_.sources[i]), to = place(sector_.targets[i]);
            out[adjoint ? from : to] += generator_.rates[i] * in[adjoint ? to : from];
        }
    }

    void add_gradient(const Complex* left, const Complex* right, double scale,
                      Generator& gradient) const {
        const std::size_t n = num_states();
        add_by_amplitudes(left, right, n, 2 * scale, gradient);
        double loss = 0;
        for (std::size_t i = 0; i < gradient.rates.size(); ++i) {
            const State from = sector_.sources[i];
            if (i == 0 || from != sector_.sources[i - 1]) {
                loss = 0;
                for (std::size_t j = from * n; j < (from + 1) * n; ++j)
                    loss += times(std::conj(left[j]), right[j]).real();
            }
            const double gain = left[place(sector_.targets[i])].real() * right[place(from)].real();
            gradient.rates[i] += scale * (gain - loss);
        }
    }
};

/// Sums exp(L t) as a Taylor series in short steps, and differentiates that sum in reverse.
template <class Kind>
class Evolver {
  public:
    Evolver(const Sector& sector, const Generator& generator, const Protocol& protocol,
            const Checkpoint& check)
        : sector_(sector), protocol_(protocol), kind_(sector, generator), periodic_check_(check) {
        if (protocol.start >= sector.basis.size()) refuse("the start is no state of the sector");
        require_between("dt", protocol.dt, 0, max_phase);
        const double norm = kind_.norm();
        steps_ = steps_for_phase(norm * protocol.dt);
        step_ = protocol.dt / static_cast<double>(steps_);
        order_ = order_for_phase(norm * step_);
        require_room(order_ + 1);
        series_.resize((order_ + 1) * size_);
        if (size_ == sector.basis.size()) tabulate();
    }

    /// `kept` gets the states of each interval that its gradient needs, and then its last.
    std::vector<double> clicks(Amplitudes* kept = nullptr) {
        std::vector<double> found(sector_.basis.size());
        Amplitudes state = unit(protocol_.start);
        for (std::size_t k = 0; k < protocol_.measurements; ++k) {
            if (columns_.empty()) {
                advance(state, kept);
            } else {
                advance_by_columns(state, kept);
            }
            keep(state, kept);
            for (State each = 0; each < found.size(); ++each) {
                if (!sector_.ends[each]) continue;
                found[each] += Kind::probability(state[kind_.place(each)]);
                kind_.remove(each, state.data());
            }
        }
        return found;
    }

    void add_gradient(const std::vector<double>& slopes, Generator& gradient) {
        const std::size_t each_interval = columns_.empty() ? steps_ + 1 : 2;
        require_room(protocol_.measurements * each_interval);
        Amplitudes kept, by_state(size_);
        std::vector<Amplitudes> by_columns(columns_.size(), Amplitudes(size_));
        kept.reserve(protocol_.measurements * each_interval * size_);
        clicks(&kept);
        for (std::size_t k = protocol_.measurements; k-- > 0;) {
            const Complex* first = kept.data() + k * each_interval * size_;
            const Complex* last = first + (each_interval - 1) * size_;
            for (State each = 0; each < slopes.size(); ++each) {
                if (!sector_.ends[each]) continue;
                const std::size_t at = kind_.place(each);
                kind_.remove(each, by_state.data());
                by_state[at] = slopes[each] * Kind::probability_gradient(last[at]);
            }
            if (columns_.empty()) {
                go_back(first, by_state, gradient);
            } else {
                go_back_by_columns(first, by_state, by_columns);
            }
        }
        for (std::size_t j = 0; j < columns_.size(); ++j)
            go_back(columns_[j].course.data(), by_columns[j], gradient);
    }

  private:
    /// What one interval makes of a state of the basis.
    struct Column {
        State state;
        Amplitudes image, course;
    };

    /// Every interval is the same linear map. With fewer states to start from than intervals, it is
    /// quicker to evolve each of those once.
    void tabulate() {
        std::vector<State> starts;
        for (State state = 0; state < size_; ++state)
            if (!sector_.ends[state] || state == protocol_.start) starts.push_back(state);
        if (starts.size() >= protocol_.measurements ||
            starts.size() * (steps_ + 2) > max_kept_amplitudes / size_)
            return;
        for (const State state : starts) {
            Column& column = columns_.emplace_back(Column{state, unit(state), {}});
            advance(column.image, &column.course);
        }
    }

    void advance(Amplitudes& state, Amplitudes* kept) {
        for (std::size_t i = 0; i < steps_; ++i) {
            keep(state, kept);
            expand(state.data());
            for (std::size_t power = 1; power <= order_; ++power)
                for (std::size_t j = 0; j < size_; ++j) state[j] += term(power)[j];
        }
    }

    /// Takes the gradient back through an interval, given the states that advance() kept.
    void go_back(const Complex* course, Amplitudes& by_state, Generator& gradient) {
        for (std::size_t i = steps_; i-- > 0;) step_back(course + i * size_, by_state, gradient);
    }

    void advance_by_columns(Amplitudes& state, Amplitudes* kept) {
        keep(state, kept);
        image_.assign(size_, 0);
        for (const Column& column : columns_) {
            const Complex amplitude = state[column.state];
            for (std::size_t i = 0; i < size_; ++i) image_[i] += times(amplitude, column.image[i]);
        }
        state.swap(image_);
        periodic_check_.add(8 * columns_.size() * size_);
    }

    void go_back_by_columns(const Complex* state, Amplitudes& by_state,
                            std::vector<Amplitudes>& by_columns) {
        image_.assign(size_, 0);
        for (std::size_t j = 0; j < columns_.size(); ++j) {
            const Column& column = columns_[j];
            const Complex amplitude = std::conj(state[column.state]);
            Complex sum = 0;
            for (std::size_t i = 0; i < size_; ++i) {
                by_columns[j][i] += times(amplitude, by_state[i]);
                sum += times(std::conj(column.image[i]), by_state[i]);
            }
            image_[column.state] = sum;
        }
        by_state.swap(image_);
        periodic_check_.add(16 * columns_.size() * size_);
    }

    Amplitudes unit(State state) const {
        Amplitudes result(size_);
        result[kind_.place(state)] = 1;
        return result;
    }

    static void keep(const Amplitudes& state, Amplitudes* kept) {
        if (kept) kept->insert(kept->end(), state.begin(), state.end());
    }

    Complex* term(std::size_t power) { return series_.data() + power * size_; }
    double scale(std::size_t power) const { return step_ / static_cast<double>(power); }

    void require_room(std::size_t states) const {
        if (states > max_kept_amplitudes / size_)
            throw TooLargeError("more than 16,777,216 amplitudes to keep");
    }

    void expand(const Complex* state) {
        std::copy_n(state, size_, term(0));
        std::fill(term(1), term(order_ + 1), 0);
        for (std::size_t power = 1; power <= order_; ++power) {
            Complex* next = term(power);
            kind_.apply(term(power - 1), next, false);
            const double factor = scale(power);
            for (std::size_t j = 0; j < size_; ++j) next[j] *= factor;
        }
        periodic_check_.add(8 * order_ * (size_ + sector_.num_elements()));
    }

    /// Turns the gradient by the state after a step into the one by `state`, before it.
    void step_back(const Complex* state, Amplitudes& by_state, Generator& gradient) {
        expand(state);
        by_term_ = by_state;
        for (std::size_t power = order_; power > 0; --power) {
            const double factor = scale(power);
            kind_.add_gradient(by_term_.data(), term(power - 1), factor, gradient);
            image_.assign(size_, 0);
            kind_.apply(by_term_.data(), image_.data(), true);
            for (std::size_t j = 0; j < size_; ++j) by_term_[j] = by_state[j] + factor * image_[j];
        }
        by_state.swap(by_term_);
    }

    const Sector& sector_;
    const Protocol protocol_;
    const Kind kind_;
    const std::size_t size_ = kind_.size();
    PeriodicCheck periodic_check_;
    std::size_t steps_ = 0, order_ = 0;
    double step_ = 0;
    Amplitudes series_, by_term_, image_;
    std::vector<Column> columns_;
};

template <class Call>
auto with_evolver(const Sector& sector, const Generator& generator, const Protocol& protocol,
                  const Checkpoint& check, Call call) {
    if (generator.rates.empty())
        return call(Evolver<StateVector>(sector, generator, protocol, check));
    if (generator.amplitudes.empty())
        return call(Evolver<Populations>(sector, generator, protocol, check));
    return call(Evolver<DensityMatrix>(sector, generator, protocol, check));
}

}  // namespace

std::vector<double> click_probabilities(const Sector& sector, const Generator& generator,
                                        const Protocol& protocol, const Checkpoint& check) {
    return with_evolver(sector, generator, protocol, check,
                        [](auto evolver) { return evolver.clicks(); });
}

Generator click_gradient(const Sector& sector, const Generator& generator, const Protocol& protocol,
                         const std::vector<double>& slopes, const Checkpoint& check) {
    if (slopes.size() != sector.basis.size()) refuse("give a slope for each state");
    Generator gradient{Amplitudes(generator.amplitudes.size()),
                       std::vector<double>(generator.rates.size())};
    with_evolver(sector, generator, protocol, check,
                 [&](auto evolver) { evolver.add_gradient(slopes, gradient); });
    return gradient;
}

}  // namespace meps::fock
