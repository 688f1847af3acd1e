#include "tuner/kernel/expressions.h"

#include <muParser.h>

#include <cmath>

#include "formats/plan.h"
#include "support/error.h"

namespace archtune {
namespace {

void add_operators(mu::Parser& parser) {
  parser.DefineFun("ceil", +[](double value) { return std::ceil(value); });
  parser.DefineFun("floor", +[](double value) { return std::floor(value); });
  parser.DefineOprt("%", [](double left, double right) { return std::fmod(left, right); }, mu::prMUL_DIV);
  parser.DefineInfixOprt("!", [](double value) { return value == 0 ? 1.0 : 0.0; });
  for (const Storage storage : kStorages) {
    parser.DefineConst(std::string(name_of(storage)), static_cast<int>(storage));
  }
  // It would reorder `a / 3 * 3` and the like, and a whole number could come out as 2.9999.
  parser.EnableOptimizer(false);
}

/// muparser reads a lone `=` as an assignment, which would be true and change the parameter.
bool has_assignment(std::string text) {
  for (const char* comparison : {"==", "<=", ">=", "!="}) {
    for (size_t at = 0; (at = text.find(comparison)) != std::string::npos;) text.replace(at, 2, " ");
  }
  return text.find('=') != std::string::npos;
}

}  // namespace

Expressions::Expressions(std::string owner) : owner_(std::move(owner)) {}
Expressions::~Expressions() = default;

double& Expressions::operator[](const std::string& name) {
  constexpr std::string_view kLetters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (name.empty() || name.size() > 64 || name.find_first_not_of(kLetters) != std::string::npos ||
      name[0] <= '9') {
    throw InputError("{}: '{:.80}' cannot be a macro's name. Use up to 64 letters, digits and _.", owner_,
                     name);
  }
  return values_[name];
}

double Expressions::evaluate(const std::string& expression) {
  try {
    std::unique_ptr<mu::Parser>& parser = parsed_[expression];
    if (!parser) {
      if (has_assignment(expression)) throw mu::ParserError("'=' assigns; compare with '=='");
      auto fresh = std::make_unique<mu::Parser>();
      add_operators(*fresh);
      for (auto& [name, value] : values_) fresh->DefineVar(name, &value);
      fresh->SetExpr(expression);
      fresh->Eval();
      if (fresh->GetNumResults() != 1) throw mu::ParserError("it is a list; give one value");
      parser = std::move(fresh);
    }
    return parser->Eval();
  } catch (const mu::ParserError& error) {
    std::string names;
    for (const auto& [name, value] : values_) names += (names.empty() ? "" : ", ") + name;
    throw InputError(
        "{}: in the expression \"{:.200}\": {:.200} Correct it. The names that it can use here: {}.", owner_,
        expression, error.GetMsg() + (error.GetMsg().ends_with('.') ? "" : "."),
        names.empty() ? "none" : names);
  }
}

int64_t Expressions::whole(const std::string& expression) {
  const double value = evaluate(expression);
  if (!(std::abs(value) < 1e15) || std::abs(value - std::round(value)) > 1e-9) {
    throw InputError(
        "{}: the expression \"{:.200}\" gives {}, and a whole number is needed. Wrap it in ceil() or "
        "floor().",
        owner_, expression, value);
  }
  return std::llround(value);
}

}  // namespace archtune
