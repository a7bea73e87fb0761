// Photons on their way through a linear interferometer.
#pragma once

#include "meps/fock/numbers.hpp"

namespace meps::fock {

/// More would lose digits to cancellation.
inline constexpr std::size_t max_photons = 32;

/// Each photon is lost with probability `loss`. Else it is in an internal state that all share,
/// with probability `overlap`, or in one that is its input mode's own. Photons from two modes then
/// have the inner product `overlap`.
class Photons {
  public:
    /// `matrix` holds some or all rows of a unitary, each of `width` entries. `inputs` has the
    /// input mode of each photon, ascending.
    Photons(const Complex* matrix, std::size_t rows, std::size_t width,
            std::vector<std::uint32_t> inputs, double loss, double overlap)
        : outputs_(rows), inputs_(std::move(inputs)), loss_(loss), overlap_(overlap) {
        require_between("loss", loss, 0, 1);
        require_between("overlap", overlap, 0, 1);
        if (count() > max_photons) refuse(count(), " photons are more than ", max_photons);
        if (rows == 0) refuse("photons need an output mode");
        columns_.reserve(count() * rows);
        for (std::size_t j = 0; j < count(); ++j) {
            if (inputs_[j] >= width || (j > 0 && inputs_[j] < inputs_[j - 1]))
                refuse("input modes must ascend, and be below ", width);
            for (std::size_t m = 0; m < rows; ++m)
                columns_.push_back(matrix[m * width + inputs_[j]]);
        }
    }

    std::size_t count() const { return inputs_.size(); }
    std::size_t outputs() const { return outputs_; }
    std::uint32_t input(std::size_t photon) const { return inputs_[photon]; }
    /// The photon's amplitude at each output.
    const Complex* column(std::size_t photon) const { return columns_.data() + photon * outputs_; }
    double loss() const { return loss_; }
    double overlap() const { return overlap_; }

  private:
    std::size_t outputs_;
    std::vector<std::uint32_t> inputs_;
    Amplitudes columns_;
    double loss_, overlap_;
};

}  // namespace meps::fock
