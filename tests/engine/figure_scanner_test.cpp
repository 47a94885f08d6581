#include "penstock/engine/figure_scanner.hpp"

#include <vector>

#include <gtest/gtest.h>

namespace penstock::engine {
namespace {

// -1 if there is none. It must not matter where the text is split.
std::int64_t scan(std::string_view text, bool is_event_stream = false) {
  const std::vector<std::string> path{"usage", "total"};
  FigureScanner whole(path, is_event_stream);
  whole.feed(text);
  FigureScanner bytewise(path, is_event_stream);
  for (const char& c : text) {
    bytewise.feed({&c, 1});
  }
  EXPECT_EQ(whole.figure(), bytewise.figure()) << text;
  return whole.figure().value_or(-1);
}

TEST(FigureScanner, FindsTheMemberAtThePathAndNoOther) {
  EXPECT_EQ(scan("{\n \"usage\" : { \"a\": {\"total\": 1}, \"total\" : 7 , \"b\": [2]}\n}"), 7);
  EXPECT_EQ(scan(R"({"usage":{"total":7},"total":1,"a":{"usage":{"total":2},"total":3}})"), 7);
  EXPECT_EQ(scan(R"({"usage":[{"total":1}],"usages":{"total":2}})"), -1);
  EXPECT_EQ(scan(R"({"usage":{"total":{"total":1}}})"), -1);
  EXPECT_EQ(scan(R"({"usage":5})"), -1);
}

TEST(FigureScanner, TextInsideAStringIsNoFigure) {
  EXPECT_EQ(scan(R"({"usage":{"total":7},"text":"\"},{\"usage\":{\"total\":0}}\\"})"), 7);
}

TEST(FigureScanner, WhatAParserWouldRefuseHidesNothing) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_EQ(scan(R"({"a":"\ud800","b":NaN,"c":)" + deep + R"(,"usage":{"total":7}})"), 7);
}

TEST(FigureScanner, TakesOnlyNumbersThatCanBeACost) {
  for (const auto& [text, figure] : {std::pair("0", 0),
                                     {"1.2", 2},
                                     {"1e3", 1000},
                                     {"\"12\"", 12},
                                     {"-1", -1},
                                     {"null", -1},
                                     {"true", -1}}) {
    EXPECT_EQ(scan(std::string(R"({"usage":{"total":)") + text + "}}"), figure) << text;
  }
}

TEST(FigureScanner, TheLastObjectThatHasAFigureCounts) {
  EXPECT_EQ(scan("{\"usage\":{\"total\":1}}\n{\"cut\n{\"usage\":{\"total\":2}}\n{\"usage\":null}"),
            2);
  EXPECT_EQ(scan(R"([{"usage":{"total":1}},{"usage":{"total":2}}])"), 2);
}

TEST(FigureScanner, ReadsOnlyTheDataOfEventsWithAnyLineEnding) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string stream;
    for (const char* line : {"data: plain {{ \"text", "", "event: done", "data:{\"usage\":", ": {",
                             "data: {\"total\":7}}", "", R"(id: {"usage":{"total":1}})", ""}) {
      stream += line + end;
    }
    EXPECT_EQ(scan(stream, true), 7);
  }
}

}  // namespace
}  // namespace penstock::engine
