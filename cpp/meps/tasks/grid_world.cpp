#include "meps/tasks/grid_world.hpp"

#include <array>

namespace meps {
namespace {

constexpr int rows = 6, columns = 9;
constexpr const char* maze[rows] = {
    ".......#G",  //
    "..#....#.",  //
    "S.#....#.",  //
    "..#......",  //
    ".....#...",  //
    ".........",  //
};

struct Cell {
    std::int8_t row, column;
};

/// Where each action leads from each cell.
constexpr auto moves = [] {
    constexpr int down[] = {-1, 1, 0, 0}, right[] = {0, 0, -1, 1};
    std::array<std::array<Cell, 4>, rows * columns> table{};
    for (std::size_t cell = 0; cell < table.size(); ++cell) {
        const int row = static_cast<int>(cell) / columns, column = static_cast<int>(cell) % columns;
        for (std::size_t action = 0; action < 4; ++action) {
            const int r = row + down[action], c = column + right[action];
            const bool open = r >= 0 && r < rows && c >= 0 && c < columns && maze[r][c] != '#';
            table[cell][action] = Cell{static_cast<std::int8_t>(open ? r : row),
                                       static_cast<std::int8_t>(open ? c : column)};
        }
    }
    return table;
}();

constexpr Cell start{2, 0};
static_assert(maze[start.row][start.column] == 'S');

}  // namespace

GridWorld::GridWorld() : Task({{0, rows}, {0, columns}}, {{0, 4}}) { reset(); }

void GridWorld::reset() {
    observation_[0] = start.row;
    observation_[1] = start.column;
}

Outcome GridWorld::step(const Value* action) {
    const auto cell = static_cast<std::size_t>(observation_[0] * columns + observation_[1]);
    const Cell to = moves[cell][static_cast<std::size_t>(*action)];
    observation_[0] = to.row;
    observation_[1] = to.column;
    const bool arrived = maze[to.row][to.column] == 'G';
    return Outcome{arrived ? 1.0 : 0.0, arrived, false};
}

}  // namespace meps
