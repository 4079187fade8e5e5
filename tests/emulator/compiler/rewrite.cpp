#include "compiler/rewrite.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <vector>

namespace emulator {
namespace {

struct Token {
  /// The white space, pragmas and line markers before it.
  std::string_view space;
  std::string text;
  std::string appended;
};

bool in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<Token> split(std::string_view source) {
  std::vector<Token> tokens;
  const auto letter = [&](size_t at) { return at < source.size() ? source[at] : '\0'; };
  for (size_t at = 0; at < source.size();) {
    const size_t space = at;
    while (std::isspace(static_cast<unsigned char>(letter(at))) != 0 || letter(at) == '#') {
      at = letter(at) == '#' ? std::min(source.find('\n', at), source.size()) : at + 1;
    }
    const size_t start = at++;
    const char first = letter(start);
    if (first == '"' || first == '\'') {
      while (at < source.size() && letter(at) != first) at += letter(at) == '\\' ? 2 : 1;
      ++at;
    } else if (in_word(first)) {
      const bool number = first >= '0' && first <= '9';
      while (in_word(letter(at)) || (number && letter(at) == '\'')) ++at;
    }
    tokens.push_back(
        {source.substr(space, start - space), std::string(source.substr(start, at - start))});
  }
  return tokens;
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : tokens_(split(source)) {}

  std::string run() {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (text(at) == "asm") assembly(at);
      if (text(at) == "__shared__") shared(at);
      if (text(at) == "__global__") kernel(at);
    }
    std::string result;
    for (const Token& token : tokens_) {
      result.append(token.space).append(token.text).append(token.appended);
    }
    return result;
  }

 private:
  std::string& text(size_t at) {
    if (at >= tokens_.size()) throw std::runtime_error("the source ends inside a statement");
    return tokens_[at].text;
  }

  /// The position after the token, or after the brackets that it opens.
  size_t after(size_t at) {
    if (text(at) != "(" && text(at) != "[" && text(at) != "{") return at + 1;
    for (++at; text(at) != ")" && text(at) != "]" && text(at) != "}";) at = after(at);
    return at + 1;
  }

  /// Removes the tokens, and returns their text.
  std::string take(size_t begin, size_t end) {
    std::string taken;
    for (size_t at = begin; at < end; ++at) {
      taken += (tokens_[at].space.empty() ? "" : " ") + text(at);
      text(at).clear();
    }
    return taken;
  }

  void assembly(size_t start) {
    const size_t open = start + (text(start + 1) == "(" ? 1 : 2);
    const size_t end = after(open);
    std::string instructions;
    std::string operands;
    int section = 0;
    for (size_t at = open + 1, next = 0; at + 1 < end; at = next) {
      next = after(at);
      if (text(at) == ":") {
        ++section;
      } else if (section == 0) {
        instructions += text(at);
      } else if (text(at) == "(") {
        operands += (section == 1 ? "::emulator::output" : "::emulator::input") + take(at, next);
        operands += ", ";
      }
    }
    take(start, end);
    text(start) = "do { static const void* emulated_parsed; " +
                  ("const ::emulator::Operand emulated_operands[] = {" + operands + "{}}; ") +
                  "::emulator::services->execute(&emulated_parsed, " + instructions +
                  ", emulated_operands); } while (false)";
  }

  /// The declaration becomes that of a structure's members.
  void shared(size_t keyword) {
    size_t start = keyword;
    while (start > 0 && text(start - 1).find_last_of(";{}") == std::string::npos) --start;
    bool dynamic = false;
    std::vector<std::string> names;
    size_t end = start;
    for (int angles = 0; text(end) != ";"; end = after(end)) {
      std::string& word = text(end);
      dynamic |= word == "extern";
      if (word == "extern" || word == "static" || word == "__shared__") word.clear();
      angles += static_cast<int>(word == "<") - static_cast<int>(word == ">");
      const std::string& next = text(end + 1);
      const bool last = next == "[" || next == "," || next == ";";
      if (angles == 0 && last && in_word(word[0])) names.push_back(word);
    }
    if (dynamic) text(end - 1) = "256 << 10]";
    const std::string type = "Shared" + std::to_string(keyword);
    const std::string declaration = take(start, end);
    const std::string variables =
        dynamic ? "static_cast<" + type + "*>(::emulator::services->dynamic_shared())->"
                : "::emulator::shared<" + type + ">().";
    std::string result = "struct " + type + " {" + declaration + "; }";
    for (const std::string& name : names) {
      result.append("; auto& ").append(name).append(" = ").append(variables).append(name);
    }
    text(start) = result;
  }

  void kernel(size_t keyword) {
    text(keyword).clear();
    std::string bounds = "()";
    std::string cluster = "()";
    size_t at = keyword;
    for (; text(at) != "("; ++at) {
      if (text(at) != "__launch_bounds__" && text(at) != "__cluster_dims__") continue;
      std::string& arguments = text(at) == "__launch_bounds__" ? bounds : cluster;
      arguments = take(at + 1, after(at + 1));
      text(at).clear();
    }
    const std::string name = text(at - 1);
    const std::string entry = "::emulator::Entry<" + name + ">::";
    tokens_[after(after(at)) - 1].appended =
        " extern \"C\" [[gnu::visibility(\"default\")]] const ::emulator::Kernel " +
        ("emulated_" + name) + "{" + entry + "run, " + entry + "kBytes, " + "::emulator::first" +
        bounds + ", ::emulator::first" + cluster + "};";
  }

  std::vector<Token> tokens_;
};

}  // namespace

std::string rewrite(std::string_view source) {
  return Rewriter(source).run();
}

}  // namespace emulator
