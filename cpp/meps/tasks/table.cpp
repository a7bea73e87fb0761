#include "meps/tasks/table.hpp"

#include <algorithm>

namespace meps {
namespace {

std::vector<Range> observables(const std::vector<Value>& sizes) {
    if (sizes.size() < 2) refuse("a table needs a column of classes, and one beside it");
    std::vector<Range> ranges;
    for (const Value size : sizes) {
        require_between("a column's number of values", static_cast<double>(size), 1, max_clips);
        ranges.push_back(Range{Table::missing, size + 1});
    }
    ranges.pop_back();
    return ranges;
}

std::vector<Range> classes(const std::vector<Value>& sizes) {
    return {Range{0, sizes.empty() ? 0 : sizes.back()}};
}

}  // namespace

// The hidden state is the class of the case on show.
Table::Table(const std::vector<Value>& sizes, std::vector<Cell> cells)
    : Task(observables(sizes), classes(sizes), classes(sizes)),
      width_(sizes.size()),
      num_cases_(cells.size() / width_) {
    if (cells.empty() || cells.size() % width_ != 0)
        refuse(cells.size(), " cells do not make cases of ", width_, " columns");
    for (std::size_t row = 0; row < num_cases_; ++row)
        for (std::size_t column = 0; column < width_; ++column)
            if (const Cell cell = cells[row * width_ + column];
                cell >= sizes[column] || cell < (column + 1 < width_ ? missing : 0))
                refuse("column ", column, " of case ", row, " has no value ", cell);
    cells_ = std::make_shared<const std::vector<Cell>>(std::move(cells));
}

void Table::reset() {
    const Cell* shown = cells_->data() + random_.below(num_cases_) * width_;
    std::copy_n(shown, width_ - 1, observation_.begin());
    hidden_[0] = shown[width_ - 1];
}

Outcome Table::step(const Value* action) {
    return Outcome{*action == hidden_[0] ? 1.0 : -1.0, true, false};
}

}  // namespace meps
