#include "meps/fock/mesh.hpp"

namespace meps::fock {

Mesh::Mesh(std::size_t modes, const std::vector<double>& parameters) : modes_(modes) {
    if (modes == 0 || modes > max_clips || parameters.size() != modes * (modes - 1))
        refuse("a mesh of ", modes, " modes cannot have ", parameters.size(), " parameters");
    cells_.reserve(parameters.size() / 2);
    const double* next = parameters.data();
    for (std::size_t layer = 0; layer < modes; ++layer)
        for (std::size_t mode = layer % 2; mode + 1 < modes; mode += 2, next += 2)
            cells_.push_back(
                {mode, std::cos(next[0]), std::sin(next[0]), std::polar(1.0, next[1])});
}

Amplitudes Mesh::rows(const std::vector<std::uint32_t>& outputs) const {
    Amplitudes result(outputs.size() * modes_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i] >= modes_) refuse("mode ", outputs[i], " is not among ", modes_, " modes");
        // A row of the product is found from its last factor backwards.
        Complex* row = result.data() + i * modes_;
        row[outputs[i]] = 1;
        for (auto cell = cells_.rbegin(); cell != cells_.rend(); ++cell) {
            const Complex a = row[cell->mode], b = row[cell->mode + 1];
            row[cell->mode] = times(cell->cos * a + cell->sin * b, cell->phase);
            row[cell->mode + 1] = cell->cos * b - cell->sin * a;
        }
    }
    return result;
}

std::vector<double> Mesh::pull_back(Amplitudes rows, Amplitudes gradient) const {
    if (rows.size() != gradient.size() || rows.size() % modes_ != 0)
        refuse("give whole rows, and a derivative for each entry");
    const auto dot = [](Complex a, Complex b) { return a.real() * b.real() + a.imag() * b.imag(); };
    std::vector<double> result(2 * cells_.size());
    // Cells are unitary, so undoing them recovers every intermediate value and none is stored.
    for (std::size_t first = 0; first < rows.size(); first += modes_)
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            const Cell& cell = cells_[i];
            Complex *x = &rows[first + cell.mode], *g = &gradient[first + cell.mode];
            result[2 * i + 1] += dot(g[0], {-x[0].imag(), x[0].real()});
            for (Complex* pair : {x, g}) pair[0] = times(pair[0], std::conj(cell.phase));
            result[2 * i] += dot(g[0], x[1]) - dot(g[1], x[0]);
            for (Complex* pair : {x, g}) {
                const Complex a = pair[0], b = pair[1];
                pair[0] = cell.cos * a - cell.sin * b;
                pair[1] = cell.sin * a + cell.cos * b;
            }
        }
    return result;
}

}  // namespace meps::fock
