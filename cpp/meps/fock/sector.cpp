#include "meps/fock/sector.hpp"

#include <algorithm>
#include <unordered_map>

#include "meps/fock/numbers.hpp"

namespace meps::fock {
namespace {

[[noreturn]] void too_large(std::size_t limit, const char* what) {
    std::string digits = std::to_string(limit);
    for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
    throw TooLargeError("more than " + digits + " " + what);
}

/// Finds the heads within a set of clips, as Edges finds the tails.
class HeadIndex {
  public:
    struct Head {
        Clips clips;
        const Fan* fan;
    };

    explicit HeadIndex(const Edges& edges) {
        if (edges.num_heads() > 2 * max_states) too_large(2 * max_states, "heads to search");
        for (const Fan& fan : edges.fans())
            for (Index i = 0; i < fan.width; ++i)
                edges.head(fan.first_head + i, heads_.emplace_back(Head{{}, &fan}).clips);
        std::stable_sort(heads_.begin(), heads_.end(),
                         [](const Head& a, const Head& b) { return a.clips < b.clips; });
    }

    template <class Visit>
    void for_each_within(const Clips& clips, Visit visit) const {
        narrow(heads_.data(), heads_.data() + heads_.size(), 0, clips, 0, visit);
    }

  private:
    /// The heads in [begin, end) share their first `depth` clips, which lie before clips[next].
    template <class Visit>
    static void narrow(const Head* begin, const Head* end, std::size_t depth, const Clips& clips,
                       std::size_t next, Visit& visit) {
        for (; begin != end && begin->clips.size() == depth; ++begin) visit(*begin);
        for (; next < clips.size() && begin != end; ++next) {
            const Clip clip = clips[next];
            begin =
                std::partition_point(begin, end, [&](auto& h) { return h.clips[depth] < clip; });
            const Head* last =
                std::partition_point(begin, end, [&](auto& h) { return h.clips[depth] == clip; });
            narrow(begin, last, depth + 1, clips, next + 1, visit);
            begin = last;
        }
    }

    std::vector<Head> heads_;
};

class Explorer {
  public:
    Explorer(const Memory& memory, const Exploration& exploration, const Checkpoint& check)
        : memory_(memory), edges_(memory.edges()), how_(exploration), periodic_check_(check) {
        require_clips(how_.masked, edges_.num_clips());
        if (how_.scope == Scope::both_ways) heads_.emplace(edges_);
    }

    Sector run(const std::vector<Excitations>& starts) {
        for (const Excitations& start : starts) {
            state_ = start;
            classify();
            if (!std::is_sorted(start.begin(), start.end())) refuse("excitations must ascend");
            if (occupied_.size() < start.size() &&
                (how_.particles != Particles::bosons || is_classical_))
                refuse("only bosons can share a clip");
            // A classical walk takes its first step whatever is excited, but ends if it returns.
            if (is_classical_ && couples_out_) {
                sector_.basis.add_apart(start);
            } else {
                add(start);
            }
        }
        const State num_starts = sector_.basis.size();
        for (State state = 0, paid = 0; state < sector_.basis.size(); ++state) {
            // Counting terms is far quicker than taking them, so a large search counts ahead.
            if (forward_ + backward_ > max_elements / 32)
                for (paid = std::max(paid, state); paid < sector_.basis.size(); ++paid)
                    pay_ahead(paid, num_starts);
            is_paid_ = state < paid;
            sector_.basis.read(state, state_);
            classify();
            const std::size_t before = sector_.num_elements();
            const bool steps = steps_from(state, num_starts);
            if (steps) step_forward(state);
            if (heads_) step_backward();
            const bool is_stuck = steps && sector_.num_elements() == before;
            const bool may_end = !is_classical_ || state >= num_starts;
            sector_.ends.push_back((couples_out_ && may_end) || (is_stuck && has_action_));
        }
        return std::move(sector_);
    }

  private:
    void classify() {
        occupied_.assign(state_.begin(), state_.end());
        occupied_.erase(std::unique(occupied_.begin(), occupied_.end()), occupied_.end());
        require_clips(occupied_, edges_.num_clips());
        memory_.classify(configuration_);
    }

    /// For the state that was classified last.
    bool steps_from(State state, State num_starts) const {
        return heads_ || state < num_starts || !(couples_out_ || how_.scope == Scope::hop);
    }

    State add(const Excitations& excitations) {
        if (excitations.size() > max_bodies) too_large(max_bodies, "excitations in one state");
        const State state = sector_.basis.add(excitations);
        if (state >= max_states) too_large(max_states, "states");
        if (sector_.basis.clips().size() > max_stored_excitations)
            too_large(max_stored_excitations, "excitations in all its states");
        return state;
    }

    /// Called before the work, so that a vast fan is refused at once.
    void spend(std::size_t& spent, Index terms) {
        if (!is_paid_) pay(spent, terms);
        periodic_check_.add(64 * terms);
    }

    static void pay(std::size_t& spent, Index terms) {
        if (terms > max_elements - spent) too_large(max_elements, "terms acting on its states");
        spent += terms;
    }

    void pay_ahead(State state, State num_starts) {
        sector_.basis.read(state, state_);
        classify();
        if (!steps_from(state, num_starts)) return;
        find_tails();
        for (const Index tail : configuration_.tails)
            pay(forward_, edges_.fans()[edges_.fan_of(tail)].width);
        if (heads_)
            heads_->for_each_within(occupied_, [&](const HeadIndex::Head& head) {
                pay(backward_, head.fan->num_tails);
            });
        periodic_check_.add(64 * (configuration_.tails.size() + 1));
    }

    bool is_kept(double factor) const {
        return factor != 0 && next_.size() <= how_.max_excitations.value_or(~0U);
    }

    void find_tails() {
        std::vector<Index>& tails = configuration_.tails;
        const Clip* first = occupied_.data();
        const bool is_whole =
            is_classical_
                ? memory_.try_start(configuration_, max_relevant)
                : occupied_.empty() ||
                      edges_.tails_within(first, first + occupied_.size(), max_relevant, tails);
        if (!is_whole) too_large(max_relevant, "tails within one state");
    }

    void step_forward(State source) {
        find_tails();
        for (const Index tail : configuration_.tails) {
            const Fan& fan = edges_.fans()[edges_.fan_of(tail)];
            spend(forward_, fan.width);
            edges_.tail(tail, tail_);
            blocked_ = how_.masked;
            if (is_classical_) memory_.blocked_clips(state_, tail_, how_.masked, blocked_);
            std::vector<std::uint32_t>& terms = terms_by_tail_[tail];
            terms.resize(fan.width, unused);
            for (Index i = 0; i < fan.width; ++i) {
                const Edge edge(tail, fan.first_head + i, fan.pair);
                const double factor = take(edge);
                if (!is_kept(factor)) continue;
                if (terms[i] == unused) {
                    terms[i] = static_cast<std::uint32_t>(sector_.terms.size());
                    sector_.terms.push_back(edge);
                }
                sector_.sources.push_back(source);
                sector_.targets.push_back(add(next_));
                sector_.term.push_back(terms[i]);
                sector_.factors.push_back(factor);
            }
        }
    }

    /// Writes next_, and returns its factor.
    double take(const Edge& edge) {
        const Clips& head = memory_.head_clips(edge.head, head_);
        if (!memory_.is_relevant(tail_, head, blocked_)) return 0;
        if (!is_classical_) return apply_term(tail_, head, how_.particles, state_, next_);
        memory_.apply(state_, edge, workspace_);
        next_ = workspace_.next.clips;
        return 1;
    }

    /// Only finds states: their own forward steps give the elements.
    void step_backward() {
        heads_->for_each_within(occupied_, [&](const HeadIndex::Head& head) {
            spend(backward_, head.fan->num_tails);
            for (Index i = 0; i < head.fan->num_tails; ++i) {
                edges_.tail(head.fan->first_tail + i, tail_);
                if (memory_.is_relevant(tail_, head.clips, how_.masked) &&
                    is_kept(apply_term(head.clips, tail_, how_.particles, state_, next_)))
                    add(next_);
            }
        });
    }

    static constexpr std::uint32_t unused = ~std::uint32_t{0};

    const Memory& memory_;
    const Edges& edges_;
    const Exploration& how_;
    const bool is_classical_ = how_.scope == Scope::walk || how_.scope == Scope::hop;
    PeriodicCheck periodic_check_;
    std::optional<HeadIndex> heads_;

    Sector sector_;
    /// By place in the tail's fan.
    std::unordered_map<Index, std::vector<std::uint32_t>> terms_by_tail_;
    std::size_t forward_ = 0, backward_ = 0;
    bool is_paid_ = false;

    Excitations state_, next_;
    Configuration configuration_;
    Clips& occupied_ = configuration_.clips;
    const bool &has_action_ = configuration_.has_action, &couples_out_ = configuration_.couples_out;
    Clips tail_, head_, blocked_;
    Memory::Workspace workspace_;
};

}  // namespace

Sector explore(const Memory& memory, const std::vector<Excitations>& starts,
               const Exploration& exploration, const Checkpoint& check) {
    return Explorer(memory, exploration, check).run(starts);
}

}  // namespace meps::fock
