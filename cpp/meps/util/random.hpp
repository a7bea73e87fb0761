// Random streams that are the same under every standard library.
#pragma once

#include <array>

#include "meps/util/basics.hpp"

namespace meps {

enum class Role : std::uint64_t { agent = 1, environment = 2, thought = 3 };

/// The output function of SplitMix64: a bijection that spreads every bit over the whole word.
constexpr std::uint64_t scramble(std::uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

constexpr std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index, Role role) {
    return scramble(scramble(scramble(seed) ^ index) ^ static_cast<std::uint64_t>(role));
}

/// The seeds of one member of an ensemble.
struct MemberSeeds {
    std::uint64_t agent;
    /// Users' environments may hand it to NumPy's legacy generator, which takes 32 bits.
    std::uint32_t environment;

    constexpr MemberSeeds(std::uint64_t seed, std::uint64_t index)
        : agent(derive_seed(seed, index, Role::agent)),
          environment(static_cast<std::uint32_t>(derive_seed(seed, index, Role::environment))) {}
};

/// Blackman and Vigna's xoshiro256++.
class Random {
  public:
    using State = std::array<std::uint64_t, 4>;

    /// The role keeps an agent and an environment with equal seeds uncorrelated.
    Random(std::uint64_t seed, Role role) {
        for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = derive_seed(seed, i, role);
    }

    explicit Random(const State& state) : state_(state) {
        if (state == State{}) refuse("a random state cannot be all zeros");
    }

    const State& state() const { return state_; }

    /// For compiled code that draws from this stream itself.
    std::uint64_t* words() { return state_.data(); }

    std::uint64_t bits() {
        auto& [a, b, c, d] = state_;
        const std::uint64_t result = rotate(a + d, 23) + a, shifted = b << 17;
        c ^= a;
        d ^= b;
        b ^= c;
        a ^= d;
        c ^= shifted;
        d = rotate(d, 45);
        return result;
    }

    /// Uniform on [0, 1).
    double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

    /// A word whose product with `bound` has an exactly uniform upper half: Lemire's method.
    std::uint64_t bits_for(std::uint64_t bound) {
        const std::uint64_t word = bits();
        return word * bound >= bound ? word : unbiased(word, bound);
    }

    /// Uniform on 0 .. bound - 1.
    std::uint64_t below(std::uint64_t bound) {
        return static_cast<std::uint64_t>((WideIndex{bits_for(bound)} * bound) >> 64);
    }

  private:
    [[gnu::noinline, gnu::cold]] std::uint64_t unbiased(std::uint64_t word, std::uint64_t bound) {
        while (word * bound < -bound % bound) word = bits();
        return word;
    }

    static std::uint64_t rotate(std::uint64_t x, int by) { return (x << by) | (x >> (64 - by)); }

    State state_{};
};

}  // namespace meps
