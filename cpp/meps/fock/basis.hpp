// Occupation-number states, numbered in the order of their discovery.
#pragma once

#include <optional>

#include "meps/fock/ladder.hpp"

namespace meps::fock {

using State = std::uint32_t;

class Basis {
  public:
    State size() const { return static_cast<State>(starts_.size() - 1); }
    /// The excitations of all states in a row, and where each state's begin.
    const std::vector<Clip>& clips() const { return clips_; }
    const std::vector<std::size_t>& starts() const { return starts_; }

    void read(State state, Excitations& excitations) const;
    std::optional<State> find(const Excitations& excitations) const;
    /// Returns the state's number, which is new unless the basis holds it.
    State add(const Excitations& excitations);
    /// Adds a state that `find` and `add` never return.
    State add_apart(const Excitations& excitations);

  private:
    static constexpr State vacant = ~State{0};

    /// Where the state is in slots_, or would be.
    std::size_t slot_of(const Clip* begin, const Clip* end) const;
    void grow();

    std::vector<Clip> clips_;
    std::vector<std::size_t> starts_{0};
    std::vector<State> slots_ = std::vector<State>(16, vacant);
};

}  // namespace meps::fock
