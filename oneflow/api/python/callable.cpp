#include "oneflow/api/python/callable.h"

#include "oneflow/api/python/out_argument.h"
#include "oneflow/api/python/results.h"
#include "oneflow/api/python/tensor_object.h"
#include "oneflow/api/python/values.h"
#include "oneflow/autograd/history.h"

namespace oneflow::python {
namespace {

const OpDef* choose_overload(const Callable& callable, ArgumentParser& parser, Arguments& values) {
  for (const OpDef* op : callable.overloads) {
    if (parser.parse(op->params, values)) return op;
  }
  return nullptr;
}

[[noreturn]] void fail_to_match(const Callable& callable, ArgumentParser& parser) {
  if (callable.overloads.size() == 1) fail<ErrorKind::TypeError>(parser.mismatch());
  std::string reasons;
  for (const OpDef* op : callable.overloads) {
    Arguments values;
    parser.parse(op->params, values);
    reasons += concat("\n  ", signature_text(op->params), ": ", parser.mismatch());
  }
  fail<ErrorKind::TypeError>("the arguments fit none of its signatures:", reasons);
}

// `x.squeeze_()`: the tensor itself takes on the view's geometry and history.
Tensors become_view(const OpDef& op, Args args) {
  const Tensor& tensor = args[0].tensor();
  const Tensor view = call(op, args)[0];
  const autograd::Edge origin = autograd::origin_of(view);
  if (origin) autograd::check_rewritable(tensor);
  const Tensor base = tensor.impl().base;
  autograd::set_data(tensor, view);
  tensor.impl().base = base;
  if (origin) autograd::set_origin(tensor, origin);
  if (tensor.requires_grad()) tensor.note_write();
  return {tensor};
}

Tensors call_in_form(const Callable& callable, const OpDef& op, Args args) {
  if (!callable.in_place) return call(op, args);
  require<ErrorKind::TypeError>(!args[0].tensor().is_weak(), "the first argument must be a Tensor");
  return op.body == Body::View ? become_view(op, args) : call(op, args, args[0].tensor());
}

bool take_flag(ArgumentParser& parser, std::string_view name) {
  PyObject* value = parser.take_keyword(name);
  if (value == nullptr) return false;
  require<ErrorKind::TypeError>(PyBool_Check(value), "argument '", name, "' must be bool, not ", type_name(value));
  return value == Py_True;
}

void take_layout(ArgumentParser& parser) {
  PyObject* layout = parser.take_keyword("layout");
  require<ErrorKind::TypeError>(layout == nullptr || is_strided_layout(layout), "the only layout is oneflow.strided");
}

// `placement=` and `sbp=` are another way to say `device=`. Such devices are never freed, so it is safe to borrow one.
void take_placement(ArgumentParser& parser) {
  PyObject* placement = parser.take_keyword("placement");
  PyObject* sbp = parser.take_keyword("sbp");
  if (placement == nullptr && sbp == nullptr) return;
  const auto or_none = [](PyObject* object) { return object == nullptr ? Py_None : object; };
  const Object module(PyImport_ImportModule("oneflow._global.layout"));
  const Object device(PyObject_CallMethod(module.get(), "device_from", "OOO", or_none(parser.take_keyword("device")),
                                          or_none(placement), or_none(sbp)));
  parser.add_keyword("device", device.get());
}

Tensor pinned(const Tensor& tensor) {
  const Object object(wrap(tensor));
  return unwrap(Object(PyObject_CallMethod(object.get(), "pin_memory", nullptr)).get());
}

}  // namespace

PyObject* invoke(const Callable& callable, const PythonCall& python_call) {
  return guarded_as(callable.name, [&] {
    ArgumentParser parser(python_call);
    PyObject* out = callable.takes_out ? parser.take_keyword("out") : nullptr;
    const bool requires_grad = callable.creates && take_flag(parser, "requires_grad");
    const bool pins = callable.creates && take_flag(parser, "pin_memory");
    if (callable.creates) take_layout(parser);
    if (callable.creates) take_placement(parser);
    Arguments values;
    const OpDef* op = choose_overload(callable, parser, values);
    if (op == nullptr) fail_to_match(callable, parser);
    if (callable.creates && out != nullptr) take_defaults_from(out, values, op->params);
    Tensors results = out == nullptr ? call_in_form(callable, *op, values) : call_with_out(*op, values, out);
    if (pins && out == nullptr) results[0] = pinned(results[0]);
    if (requires_grad) autograd::set_requires_grad(results[0], true);
    return results_to_python(callable.name, *op, results);
  });
}

PyObject* invoke_operator(const Callable& callable, PyObject* left, PyObject* right) {
  return guarded_as(callable.name, [&] {
    ArgumentParser parser({.self = left, .args = &right, .count = 1, .keywords = nullptr});
    Arguments values;
    const OpDef* op = choose_overload(callable, parser, values);
    if (op == nullptr) return Py_NewRef(Py_NotImplemented);
    return wrap(std::move(call_in_form(callable, *op, values)[0]));
  });
}

}  // namespace oneflow::python
