#include "oneflow/api/python/arguments.h"

#include <algorithm>
#include <array>

#include "oneflow/api/python/tensor_object.h"
#include "oneflow/api/python/values.h"

namespace oneflow::python {
namespace {

bool is_list_or_tuple(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

// Reading an item may run Python code that changes a list, so this works on a tuple of the items.
struct Items {
  explicit Items(PyObject* sequence)
      : tuple(PyTuple_Check(sequence) ? Py_NewRef(sequence) : PyList_AsTuple(sequence)) {}
  std::span<PyObject* const> span() const {
    return {PySequence_Fast_ITEMS(tuple.get()), static_cast<size_t>(PyTuple_GET_SIZE(tuple.get()))};
  }

  Object tuple;
};

bool is_list(ParamType type) { return type == ParamType::IntList || type == ParamType::TensorList; }

std::optional<int64_t> as_int(PyObject* item) { return PyBool_Check(item) ? std::nullopt : from_python<int64_t>(item); }

bool add_ints(std::span<PyObject* const> items, const Param& param, Arguments& values) {
  const size_t length = items.empty() && param.optional ? 0 : param.length;  // an empty list is an absent one
  Dims ints;
  for (PyObject* item : items) {
    const std::optional<int64_t> value = as_int(item);
    if (!value) return false;
    ints.push_back(*value);
  }
  if (length != 0 && ints.size() == 1) ints.resize(length, int64_t{ints[0]});
  require(length == 0 || ints.size() == length, "expected one integer or ", length, ", got ", ints);
  values.emplace_back(std::move(ints));
  return true;
}

bool add_tensors(std::span<PyObject* const> items, Arguments& values) {
  if (!std::ranges::all_of(items, is_tensor)) return false;
  TensorList tensors(items.size());
  std::ranges::transform(items, tensors.begin(), unwrap);
  values.emplace_back(std::move(tensors));
  return true;
}

template <class T>
bool add_plain(PyObject* object, Arguments& values) {
  std::optional<T> value = from_python<T>(object);
  if (value) values.emplace_back(std::move(*value));
  return value.has_value();
}

Value absent(ParamType type) {
  switch (type) {
    case ParamType::Tensor:
    case ParamType::TensorOrScalar: return Tensor();
    case ParamType::TensorList: return TensorList();
    case ParamType::IntList: return Dims();
    case ParamType::Generator: return GeneratorPtr();
    default: return {};
  }
}

// False if the object has the wrong type.
bool add_value(const Param& param, PyObject* object, Arguments& values) {
  if (object == Py_None && param.optional) {
    values.push_back(absent(param.type));
    return true;
  }
  switch (param.type) {
    case ParamType::Tensor: return is_tensor(object) && values.emplace_back(unwrap(object)).tensor();
    case ParamType::TensorOrScalar:
      return static_cast<bool>(
          values.emplace_back(is_tensor(object) ? unwrap(object) : number_from_python(object)).tensor());
    case ParamType::TensorList: return is_list_or_tuple(object) && add_tensors(Items(object).span(), values);
    case ParamType::IntList:
      if (is_list_or_tuple(object)) return add_ints(Items(object).span(), param, values);
      return add_ints({&object, 1}, param, values);
    case ParamType::Int: return add_plain<int64_t>(object, values);
    case ParamType::Float: return add_plain<double>(object, values);
    case ParamType::Bool: return add_plain<bool>(object, values);
    case ParamType::String: return add_plain<std::string>(object, values);
    case ParamType::DType: return add_plain<DType>(object, values);
    case ParamType::MemoryFormat: return add_plain<MemoryFormat>(object, values);
    case ParamType::Device: return add_plain<Device>(object, values);
    case ParamType::Generator: return add_plain<GeneratorPtr>(object, values);
  }
  return false;
}

std::string_view describe(ParamType type) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"Tensor", "Tensor or number", "list of Tensors", "int", "float", "bool",
                                       "int or list of ints", "str", "dtype", "memory_format", "device", "Generator"});
  return kNames[static_cast<size_t>(type)];
}

// What PyTorch, NumPy and OneFlow also call a parameter.
bool is_synonym(std::string_view keyword, std::string_view param) {
  static constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"axis", "dim"},
      {"axis0", "dim0"},
      {"axis1", "dim1"},
      {"keepdims", "keepdim"},
      {"x", "input"},
      {"y", "other"},
      {"A", "input"},
      {"A", "matrix"},
      {"B", "other"},
      {"b", "other"},
      {"self", "input"},
      {"other", "tensor"},
      {"other", "src"},
      {"element", "elements"},
      {"test_element", "test_elements"},
      {"N", "n"},
      {"L", "input"},
      {"LU", "factors"},
      {"LU_data", "factors"},
      {"LU_pivots", "pivots"},
      {"UPLO", "uplo"},
      {"rcond", "rtol"},
      {"value", "src"},
      {"from", "a"},
      {"to", "b"},
      {"from", "low"},
      {"to", "high"},
      {"split_size_or_sections", "split_size"},
      {"indices_or_sections", "sections"},
      {"indices_or_sections", "indices"},
      {"tensor_indices_or_sections", "indices"},
  });
  return std::ranges::find(kSynonyms, std::pair(keyword, param)) != kSynonyms.end();
}

// What is wrong with an argument: its type, or that of the first of its items that does not fit.
std::string offence(const Param& param, std::span<PyObject* const> items) {
  for (size_t i = 0; i < items.size(); ++i) {
    const bool fits = param.type == ParamType::TensorList ? is_tensor(items[i]) : as_int(items[i]).has_value();
    if (!fits) return concat(", but its item ", i, " is ", type_name(items[i]));
  }
  return "";
}

std::string offence(const Param& param, PyObject* object) {
  const bool has_items = is_list(param.type) && is_list_or_tuple(object);
  return has_items ? offence(param, Items(object).span()) : concat(", not ", type_name(object));
}

}  // namespace

ArgumentParser::ArgumentParser(const PythonCall& call) {
  if (call.self != nullptr) positional_.push_back(call.self);
  positional_.append(call.args, call.args + call.count);
  for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
    const std::string_view spelling = text_of(PyTuple_GET_ITEM(call.keywords, i));
    keywords_.push_back({.spelling = spelling, .name = spelling, .value = call.args[call.count + i]});
  }
}

PyObject* ArgumentParser::take_keyword(std::string_view name) {
  const Keyword* keyword = std::ranges::find(keywords_, name, &Keyword::name);
  if (keyword == keywords_.end()) return nullptr;
  PyObject* value = keyword->value;
  keywords_.erase(keyword - keywords_.begin());
  return value == Py_None ? nullptr : value;
}

PyObject* ArgumentParser::find_keyword(std::string_view name) const {
  const Keyword* keyword = std::ranges::find(keywords_, name, &Keyword::name);
  return keyword == keywords_.end() ? nullptr : keyword->value;
}

void ArgumentParser::resolve_synonyms(std::span<const Param> params) {
  for (Keyword& keyword : keywords_) {
    keyword.name = keyword.spelling;
    if (std::ranges::find(params, keyword.spelling, &Param::name) != params.end()) continue;
    const auto meant =
        std::ranges::find_if(params, [&](const Param& param) { return is_synonym(keyword.spelling, param.name); });
    if (meant != params.end()) keyword.name = meant->name;
  }
}

bool ArgumentParser::parse(std::span<const Param> params, Arguments& values) {
  values.clear();
  resolve_synonyms(params);
  const size_t places = std::ranges::find(params, true, &Param::keyword_only) - params.begin();
  const std::span<PyObject* const> positional = positional_;
  // A list that is the only positional parameter, apart from a leading tensor, may come as loose items: x.view(2, 3).
  const bool loose = (places == 1 || (places == 2 && params[0].type == ParamType::Tensor)) &&
                     positional.size() >= places && is_list(params[places - 1].type) &&
                     !is_list_or_tuple(positional[places - 1]) && positional[places - 1] != Py_None;
  if (positional.size() > places && !loose) {
    return reject("takes at most ", places, " positional arguments, got ", positional.size());
  }
  size_t keywords_used = 0;
  for (size_t i = 0; i < params.size(); ++i) {
    const Param& param = params[i];
    if (loose && i == places - 1) {
      const auto items = positional.subspan(i);
      if (param.type == ParamType::IntList ? add_ints(items, param, values) : add_tensors(items, values)) {
        continue;
      }
      return reject("argument '", param.name, "' must be ", describe(param.type), offence(param, items));
    }
    const bool by_position = i < std::min(places, positional.size());
    PyObject* object = by_position ? positional[i] : find_keyword(param.name);
    if (object == nullptr) {
      if (param.default_value == nullptr) return reject("missing argument '", param.name, "'");
      values.push_back(param.default_value());
    } else if (add_value(param, object, values)) {
      keywords_used += by_position ? 0 : 1;
    } else {
      return reject("argument '", param.name, "' must be ", describe(param.type), offence(param, object));
    }
  }
  return keywords_used == keywords_.size() || reject_keywords(params);
}

bool ArgumentParser::reject_keywords(std::span<const Param> params) {
  for (const Keyword& keyword : keywords_) {
    if (std::ranges::find(params, keyword.name, &Param::name) == params.end()) {
      return reject("unexpected keyword argument '", keyword.name, "'");
    }
  }
  return reject("got an argument both by position and by keyword");
}

std::string signature_text(std::span<const Param> params) {
  std::string text;
  for (const Param& param : params) text += concat(text.empty() ? "" : ", ", param.name);
  return "(" + text + ")";
}

}  // namespace oneflow::python
