// The actions of an additive memory, as the heads of its hyperedges.
#pragma once

#include "meps/util/random.hpp"

namespace meps::additive {

/// The heads are padded to blocks of four, which one vector instruction handles.
inline constexpr std::size_t block_heads = 4;
typedef float Block __attribute__((vector_size(block_heads * sizeof(float))));
using Head = std::uint32_t;

inline constexpr std::size_t max_heads = 1024;

/// One integer of an action, with the values start .. start + size - 1.
struct ActionFactor {
    Value start, size;
    /// Whether neighbouring values do much the same, as the levels of a force do.
    bool is_ordered;
};

/// Factors are joined into parts while they have few combinations, and each of those is a head. An
/// action takes one head of each part, and its value is their sum.
class Heads {
  public:
    struct Part {
        std::size_t first_factor, end_factor;
        Head first, end;
    };

    explicit Heads(std::vector<ActionFactor> factors);

    const std::vector<ActionFactor>& factors() const { return factors_; }
    const std::vector<Part>& parts() const { return parts_; }
    std::size_t blocks() const { return part_of_block_.size(); }
    /// With the padding.
    std::size_t size() const { return blocks() * block_heads; }
    std::size_t part_of_block(std::size_t block) const { return part_of_block_[block]; }

    /// Writes the values of its part's factors into a whole action.
    void decode(Head head, Value* action) const;
    /// `mask` is as Task::action_mask(). It sets `allowed` to 1 or 0 for each head.
    void allow(const std::vector<std::uint8_t>& mask, std::vector<std::uint8_t>& allowed) const;
    /// For each block of the head's part, the share of its update that the other heads get.
    const Block* likeness(Head head) const { return &likeness_[first_likeness_[head]]; }

  private:
    void add_likeness(const Part& part);

    std::vector<ActionFactor> factors_;
    std::vector<Part> parts_;
    std::vector<std::size_t> part_of_block_, first_likeness_;
    std::vector<Block> likeness_;
};

/// `allowed` may be null, here and below, to allow all.
inline bool is_allowed(const std::uint8_t* allowed, Head head) { return !allowed || allowed[head]; }

template <class Number>
Number highest(const Heads::Part& part, const Number* values, const std::uint8_t* allowed) {
    Number result = -INFINITY;
    for (Head head = part.first; head < part.end; ++head)
        if (is_allowed(allowed, head)) result = std::max(result, values[head]);
    return result;
}

/// Draws one of the part's heads that pass the test. It uses no random number if there is only one.
template <class Test>
Head draw_head(const Heads::Part& part, Random& random, Test test) {
    Head count = 0, last = part.first;
    for (Head head = part.first; head < part.end; ++head) {
        const bool passes = test(head);
        count += passes;
        last = passes ? head : last;
    }
    if (count < 2) return last;
    Head head = part.first;
    for (std::uint64_t left = random.below(count); !test(head) || left-- > 0;) ++head;
    return head;
}

inline Head first_best(const Heads::Part& part, const double* values, const std::uint8_t* allowed) {
    const double best = highest(part, values, allowed);
    Head head = part.first;
    while (head + 1 < part.end && !(values[head] == best && is_allowed(allowed, head))) ++head;
    return head;
}

template <class Number>
Head draw_best(const Heads::Part& part, const Number* values, const std::uint8_t* allowed,
               Random& random) {
    const Number best = highest(part, values, allowed);
    return draw_head(part, random,
                     [&](Head head) { return values[head] == best && is_allowed(allowed, head); });
}

}  // namespace meps::additive
