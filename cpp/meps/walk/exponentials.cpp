#include "meps/walk/exponentials.hpp"

#include <atomic>
#include <cstring>

#include "meps/walk/basics.hpp"

namespace meps {
namespace {

template <std::size_t lanes>
struct Vectors {
    typedef double Real __attribute__((vector_size(lanes * 8)));
    typedef std::uint64_t Bits __attribute__((vector_size(lanes * 8)));
};

/// exp(x) = 2^k exp(r) with |r| <= ln(2) / 2, where 13 terms of the series reach full precision.
template <std::size_t lanes>
[[gnu::always_inline]] inline void one_vector(const double* h, double beta, double reference,
                                              double* weights) {
    using Real = typename Vectors<lanes>::Real;
    using Bits = typename Vectors<lanes>::Bits;
    using namespace exponent;
    constexpr double factorials[] = {479001600, 39916800, 3628800, 362880, 40320, 5040, 720,
                                     120,       24,       6,       2,      1,     1};
    const Real zero{};

    Real x;
    std::memcpy(&x, h, sizeof x);
    x = beta * (x - reference);
    x = x > limit ? zero + limit : x;
    x = x < -limit ? zero - limit : x;

    const Real rounded = x * log2_e + rounder, k = rounded - rounder;
    const Real r = (x - k * ln2_high) - k * ln2_low;
    Real series = zero + 1 / 6227020800.0;
#pragma GCC unroll 13
    for (const double factorial : factorials) series = series * r + 1 / factorial;

    const Real result = (Real)((Bits)series + ((Bits)rounded << 52));
    std::memcpy(weights, &result, sizeof result);
}

template <std::size_t lanes>
[[gnu::always_inline]] inline void whole_row(const double* h, std::size_t size, double beta,
                                             double reference, double* weights) {
    if (size < lanes) {
        if constexpr (lanes > 1) whole_row<lanes / 2>(h, size, beta, reference, weights);
        return;
    }
    for (std::size_t i = 0; i + lanes < size; i += lanes)
        one_vector<lanes>(h + i, beta, reference, weights + i);
    // The last vector may overlap the one before it, which saves a loop over the remainder.
    one_vector<lanes>(h + size - lanes, beta, reference, weights + size - lanes);
}

using Kernel = void (*)(const double*, std::size_t, double, double, double*);

void portable(const double* h, std::size_t size, double beta, double reference, double* weights) {
    whole_row<2>(h, size, beta, reference, weights);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void avx2(const double* h, std::size_t size, double beta,
                                      double reference, double* weights) {
    whole_row<4>(h, size, beta, reference, weights);
}

[[gnu::target("avx512f,fma")]] void avx512(const double* h, std::size_t size, double beta,
                                           double reference, double* weights) {
    whole_row<8>(h, size, beta, reference, weights);
}
#endif

std::vector<std::pair<std::string, Kernel>> kernels() {
    std::vector<std::pair<std::string, Kernel>> found{{"portable", portable}};
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        found.emplace_back("avx2", avx2);
        if (__builtin_cpu_supports("avx512f")) found.emplace_back("avx512", avx512);
    }
#endif
    return found;
}

std::atomic<Kernel>& chosen() {
    static std::atomic<Kernel> kernel{kernels().back().second};
    return kernel;
}

}  // namespace

void exponentials(const double* h, std::size_t size, double beta, double reference,
                  double* weights) {
    chosen().load(std::memory_order_relaxed)(h, size, beta, reference, weights);
}

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const auto& kernel : kernels()) names.push_back(kernel.first);
    return names;
}

void use_instruction_set(const std::string& name) {
    for (const auto& kernel : kernels())
        if (kernel.first == name) return chosen().store(kernel.second);
    refuse("this processor has no instruction set named '", name, "'");
}

}  // namespace meps
