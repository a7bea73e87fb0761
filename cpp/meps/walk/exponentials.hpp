// Softmax weights for a whole row, with the vector instructions that the processor has.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace meps {

/// weights[i] = exp(beta * (h[i] - reference)) to a few units in the last place. An exponent below
/// -700 gives 0, and one above 700 counts as 700.
void exponentials(const double* h, std::size_t size, double beta, double reference,
                  double* weights);

/// The instruction sets that this processor can run, from "portable" to the default.
std::vector<std::string> instruction_sets();

/// Chooses one of them for the whole process, so that tests can reach each.
void use_instruction_set(const std::string& name);

}  // namespace meps
