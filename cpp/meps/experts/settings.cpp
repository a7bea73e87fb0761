#include "meps/experts/settings.hpp"

namespace meps::experts {

void Settings::check() const {
    const auto count = [](const char* name, std::size_t value, std::size_t most) {
        if (value < 1 || value > most) refuse(name, " is ", value, "; give from 1 to ", most);
    };
    count("clusters", clusters, max_clusters);
    count("buffer", buffer, 1 << 30);
    count("batch", batch, buffer);
    count("period", period, 1 << 30);
    count("boost_after", boost_after, std::size_t{1} << 60);
    count("lookbehind", lookbehind, max_look);
    count("lookahead", lookahead, max_look);
    count("sequences", sequences, 1 << 30);
    require_between("learning_rate", learning_rate, 0, 1);
    require_between("count_limit", count_limit, 1, 1e15);
    require_between("context_prior", context_prior, 1e-9, 1e9);
    require_between("discount", discount, 0, 1);
    require_between("reward_weight", reward_weight, 0, 1e9);
    require_between("exploration", exploration, 0, 1);
}

}  // namespace meps::experts
