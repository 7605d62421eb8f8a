// Chooses the numbers of one attempt at a sketch.
#pragma once

#include <initializer_list>

#include "driver/plugin_check/sketch.h"

namespace quench::driver::plugin_check {

/// Larger tensors take too long to simulate.
inline constexpr int64_t kMostElements = int64_t{1} << 22;

/// The values that a limit lists, or else the least from `floor` on that it allows and the
/// greatest.
std::vector<int64_t> edgesOf(const targets::Limit& limit, int64_t floor);

/// It aims at the wish one number at a time, and knows nothing of how they combine. So the op must
/// be measured afterwards, and another attempt made if it misses.
class Chooser {
 public:
  using Quantities = std::initializer_list<targets::Quantity>;

  /// `stretch` multiplies the usual range of a dimension.
  Chooser(const Wish& wish, double stretch, Random& random);

  /// A number that counts as all those quantities: the pin's value when its turn comes, else one in
  /// the range that their limits allow, else the least above it that they do.
  int64_t pick(Quantities quantities, int64_t low, int64_t high);
  /// The same for a dimension, with up to `room` more than `least`.
  int64_t dimension(Quantities quantities, int64_t least, int64_t room);
  /// For a quantity whose values are words.
  template <class Word>
  Word word(targets::Quantity quantity) {
    return static_cast<Word>(pick({quantity}, 0, std::ssize(targets::wordsOf(quantity)) - 1));
  }

  /// If the pin is on the element count, changes the dimensions so that they have that product.
  void fitElements(ops::Extents& shape);

 private:
  bool allows(Quantities quantities, int64_t value) const;

  const Wish& wish_;
  double stretch_;
  Random& random_;
  /// With a large pin, all other numbers are the least that they can be.
  bool isSparing_;
  /// How many numbers of the pin's quantity come before the one that takes its value.
  int64_t turnsBeforePin_;
};

}  // namespace quench::driver::plugin_check
