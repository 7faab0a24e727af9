//===- Mentions.h - What a message must say ---------------------*- C++ -*-===//

#ifndef TILEGEMM_TEST_UNIT_MENTIONS_H
#define TILEGEMM_TEST_UNIT_MENTIONS_H

#include <gtest/gtest.h>

namespace tilegemm::test {

/// For EXPECT_TRUE: whether `message` holds all of `parts`.
inline testing::AssertionResult
mentions(const std::string &message, std::initializer_list<std::string> parts) {
  for (const std::string &part : parts)
    if (message.find(part) == std::string::npos)
      return testing::AssertionFailure()
             << "no '" << part << "' in '" << message << "'";
  return testing::AssertionSuccess();
}

} // namespace tilegemm::test

#endif // TILEGEMM_TEST_UNIT_MENTIONS_H
