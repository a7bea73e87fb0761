// The episodes of one iteration of PPO.
#pragma once

#include "meps/thought/linear.hpp"

namespace meps::thought {

using RowNumber = std::uint32_t;
inline constexpr RowNumber no_row = ~RowNumber{0};

/// Equal observations share a row. The policy is fixed during a batch, so it is evaluated once for
/// each row, and an update costs in proportion to the rows and not to the steps.
struct Batch {
    /// By row, and then by active feature or by action.
    std::vector<std::uint32_t> indices;
    std::vector<double> values;
    std::vector<std::uint8_t> allowed;
    /// By step.
    std::vector<RowNumber> rows;
    std::vector<std::uint32_t> actions;
    std::vector<double> rewards;
    /// By finished episode: the steps up to its end, and the row whose value follows it, if any.
    std::vector<std::uint32_t> ends;
    std::vector<RowNumber> sequels;

    std::size_t num_rows(const Sizes& sizes) const { return indices.size() / sizes.active; }
    bool is_within_episode() const { return rows.size() > (ends.empty() ? 0 : ends.back()); }

    Input input(const Sizes& sizes, std::size_t row) const {
        return {&indices[row * sizes.active], &values[row * sizes.active],
                &allowed[row * sizes.actions]};
    }

    /// Keeps the capacity.
    void clear();
    /// Refuses arrays that do not fit together.
    void check(const Sizes& sizes) const;
};

/// Finds the rows of a batch by their content.
class RowIndex {
  public:
    /// Returns the row that equals `input`, which is appended to the batch if it has none.
    RowNumber find_or_add(const Sizes& sizes, Batch& batch, const Input& input);
    void clear();

  private:
    struct Slot {
        std::uint32_t hash;
        RowNumber row = no_row;
    };

    void grow();

    std::vector<Slot> slots_ = std::vector<Slot>(64);
};

/// Refuses an index, a value or a mask that breaks the contract of Input.
void check_input(const Sizes& sizes, const Input& input);

}  // namespace meps::thought
