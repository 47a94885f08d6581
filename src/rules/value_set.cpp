#include "value_set.hpp"

#include <array>

#include "patterns.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "trie.hpp"
#include "values.hpp"
#include "versions.hpp"

namespace penstock::rules {
namespace {

class Everything final : public ValueSet {
 public:
  bool contains(std::string_view) const override { return true; }
};

class Numbers final : public ValueSet {
 public:
  explicit Numbers(Interval interval) : interval_(interval) {}

  bool contains(std::string_view text) const override {
    const auto number = read_number(text);
    return number && interval_.contains(*number);
  }

 private:
  Interval interval_;
};

// For `equals`, `between` and the comparisons.
class Versions final : public ValueSet {
 public:
  Versions(Operator op, std::vector<std::string> values) : op_(op), values_(std::move(values)) {}

  bool contains(std::string_view text) const override {
    const auto order = compare_versions(text, values_.front());
    switch (op_) {
      case Operator::less_than:
        return std::is_lt(order);
      case Operator::at_most:
        return std::is_lteq(order);
      case Operator::greater_than:
        return std::is_gt(order);
      case Operator::at_least:
        return std::is_gteq(order);
      case Operator::between:
        return std::is_gteq(order) && std::is_lteq(compare_versions(text, values_.back()));
      default:
        return std::ranges::any_of(values_, [text](const std::string& value) {
          return is_plain_version(value) ? std::is_eq(compare_versions(text, value))
                                         : base::iequals(text, value);
        });
    }
  }

 private:
  Operator op_;
  std::vector<std::string> values_;
};

// For `equals`, `starts_with` and `ends_with`.
class AnchoredTexts final : public ValueSet {
 public:
  AnchoredTexts(Operator op, std::vector<std::string> values, bool ignore_case)
      : part_is_enough_(op != Operator::equals),
        trie_(std::move(values),
              op == Operator::ends_with ? Trie::Anchor::end : Trie::Anchor::start, ignore_case) {}

  bool contains(std::string_view text) const override {
    return trie_.find(text, [this](std::uint32_t, bool whole) { return whole || part_is_enough_; });
  }

 private:
  bool part_is_enough_;
  Trie trie_;
};

// Finds any of many substrings in one pass. A shift-and filter on the first four bytes of the
// values, dealt into 16 buckets, picks the few places where the trie is asked.
class Substrings final : public ValueSet {
 public:
  Substrings(std::vector<std::string> values, bool ignore_case)
      : masks_(masks_of(values)), starts_(Operator::starts_with, std::move(values), ignore_case) {}

  bool contains(std::string_view text) const override {
    // Lane k has the buckets whose bytes from k onward fit the text from here onward.
    std::uint64_t state = ~std::uint64_t{0};
    for (std::size_t at = text.size(); at-- > 0;) {
      state = ((state >> buckets) | last_lane) & masks_[class_of(text[at])];
      if ((state & first_lane) != 0 && starts_.contains(text.substr(at))) {
        return true;
      }
    }
    return false;
  }

 private:
  using Masks = std::array<std::uint64_t, 32>;

  static constexpr std::size_t lanes = 4;
  static constexpr std::size_t buckets = 16;
  static constexpr std::uint64_t first_lane = (std::uint64_t{1} << buckets) - 1;
  static constexpr std::uint64_t last_lane = first_lane << (buckets * (lanes - 1));

  // The two cases of a letter share a class.
  static std::size_t class_of(char c) { return static_cast<unsigned char>(c) % Masks().size(); }

  static Masks masks_of(const std::vector<std::string>& values) {
    Masks masks{};
    std::uint64_t past_the_end = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        std::uint64_t& mask =
            lane < values[i].size() ? masks[class_of(values[i][lane])] : past_the_end;
        mask |= std::uint64_t{1} << (lane * buckets + i % buckets);
      }
    }
    for (std::uint64_t& mask : masks) {
      mask |= past_the_end;
    }
    return masks;
  }

  Masks masks_;
  AnchoredTexts starts_;
};

class Expressions final : public ValueSet {
 public:
  Expressions(const std::vector<std::string>& values, bool ignore_case)
      : patterns_(values, ignore_case) {}

  bool contains(std::string_view text) const override { return patterns_.matches(text); }

 private:
  Patterns patterns_;
};

}  // namespace

std::unique_ptr<const ValueSet> make_value_set(const Test& test, std::vector<std::string> values) {
  if (is_version(test.attribute) && (is_numeric(test.op) || test.op == Operator::equals)) {
    return std::make_unique<Versions>(test.op, std::move(values));
  }
  if (is_numeric(test.op)) {
    return std::make_unique<Numbers>(interval_of(test));
  }
  switch (test.op) {
    case Operator::exists:
      return std::make_unique<Everything>();
    case Operator::contains:
      return std::make_unique<Substrings>(std::move(values), ignores_case(test));
    case Operator::glob:
      std::transform(values.begin(), values.end(), values.begin(), glob_to_regex);
      [[fallthrough]];
    case Operator::regex:
      return std::make_unique<Expressions>(values, ignores_case(test));
    default:
      return std::make_unique<AnchoredTexts>(test.op, std::move(values), ignores_case(test));
  }
}

}  // namespace penstock::rules
