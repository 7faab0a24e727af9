//===- Replay.cpp - Repeats a call of matmul on PyTorch's tensors ---------===//
//
// tilegemm/torch/_replay.py records how a call was made, and this makes it
// again for new tensors without running any Python. It decides nothing: in any
// doubt, and after any failure, it gives None, and Python makes the call.
//
// It knows tensors by their Python methods and uses the stable ABI, so one
// build serves every release of Python and of PyTorch.
//
//===----------------------------------------------------------------------===//

#include <Python.h>

#include "tilegemm/CAPI/TileGemm.h"

#include <array>
#include <cstring>
#include <memory>

/// The fields of `Arguments`: the operands, `out` last, then the options.
constexpr Py_ssize_t kNumOperands = 6, kNumArguments = 11;
/// Enough for six operands of rank 16.
constexpr size_t kMaxWords = 204;
constexpr int64_t kVectorBytes = 16;

namespace {

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

/// The attributes of a tensor.
struct {
  PyObject *dataPtr, *shape, *stride, *dtype, *getDevice, *isNeg, *requiresGrad;
} names;

/// The fields of `_Recording`.
enum Field : uint8_t {
  Handles,
  Words,
  Operands,
  MakeResult,
  MakeWorkspace,
  GetStream,
  NoteWrite
};
struct RecordedHandles {
  decltype(&tgInvoke) invoke;
  TgProgram *program;
  TgDevice *device;
  size_t workspaceBytes;
};
struct RecordedOperand {
  /// Which word holds its address or value.
  int64_t slot;
  /// 0 for a number.
  int64_t span;
};

/// A call's key, and the address or value of each operand that is not None.
class Description {
public:
  /// Fails for a call that must not be recorded, and may leave an error set.
  bool read(PyObject *arguments, PyObject *context, PyObject *tensorTypes,
            bool isGradEnabled) {
    for (Py_ssize_t i = 0; i < kNumArguments; ++i) {
      PyObject *argument = PyTuple_GetItem(arguments, i);
      if (!argument)
        return false;
      if (i >= kNumOperands || argument == Py_None) {
        add(Py_NewRef(argument));
        continue;
      }
      auto *type = reinterpret_cast<PyObject *>(Py_TYPE(argument));
      bool isOut = i == kNumOperands - 1;
      if (!(PySet_Contains(tensorTypes, type) == 1
                ? readTensor(argument, isGradEnabled || isOut)
                : readNumber(argument)))
        return false;
    }
    return add(Py_NewRef(context));
  }

  Owned takeKey() {
    Owned key(PyTuple_New(numParts));
    for (Py_ssize_t i = 0; key && i < numParts; ++i)
      PyTuple_SetItem(key.get(), i, parts[i].release());
    return key;
  }

  bool addAddress(PyObject *tensor) {
    Owned address(PyObject_CallMethodObjArgs(tensor, names.dataPtr, nullptr));
    if (address)
      values[numValues++] = PyLong_AsLongLong(address.get());
    return !PyErr_Occurred();
  }

  std::array<int64_t, kNumOperands> values = {};
  size_t numValues = 0;

private:
  bool add(PyObject *part) {
    parts[numParts++].reset(part);
    return part;
  }

  bool readTensor(PyObject *tensor, bool refusesGradient) {
    if (refusesGradient &&
        Owned(PyObject_GetAttr(tensor, names.requiresGrad)).get() != Py_False)
      return false;
    auto call = [&](PyObject *name) {
      return PyObject_CallMethodObjArgs(tensor, name, nullptr);
    };
    if (!addAddress(tensor))
      return false;
    int64_t address = values[numValues - 1];
    return add(PyLong_FromLongLong(address ? address % kVectorBytes : -1)) &&
           add(PyObject_GetAttr(tensor, names.shape)) &&
           add(call(names.stride)) &&
           add(PyObject_GetAttr(tensor, names.dtype)) &&
           add(call(names.getDevice)) &&
           Owned(call(names.isNeg)).get() == Py_False;
  }

  bool readNumber(PyObject *number) {
    if (!PyFloat_CheckExact(number) && !PyLong_CheckExact(number))
      return false;
    double value = PyFloat_AsDouble(number);
    std::memcpy(&values[numValues++], &value, sizeof(value));
    return add(Py_NewRef(Py_Ellipsis)) && !PyErr_Occurred();
  }

  std::array<Owned, kNumArguments + 4 * kNumOperands + 1> parts;
  Py_ssize_t numParts = 0;
};

} // namespace

/// Leaves the call to Python, which explains what is wrong. Only an interrupt
/// or an exit must not be lost.
static PyObject *decline() {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
    return nullptr;
  PyErr_Clear();
  return Py_NewRef(Py_None);
}

/// Copies a field of bytes, and gives the number of its elements, or 0 if they
/// are too many.
template <typename T>
static size_t unpack(PyObject *recording, Field field, T *to, size_t limit) {
  PyObject *bytes = PyTuple_GetItem(recording, field);
  size_t count = PyBytes_Size(bytes) / sizeof(T);
  if (count > limit)
    return 0;
  std::memcpy(to, PyBytes_AsString(bytes), count * sizeof(T));
  return count;
}

static void *toPointer(const Owned &number) {
  return number ? PyLong_AsVoidPtr(number.get()) : nullptr;
}

static PyObject *run(PyObject *recording, Description &call, PyObject *out) {
  RecordedHandles handles = {};
  RecordedOperand operands[kNumOperands] = {};
  int64_t words[kMaxWords];
  unpack(recording, Handles, &handles, 1);
  size_t last = unpack(recording, Operands, operands, kNumOperands) - 1;
  size_t numWords = unpack(recording, Words, words, kMaxWords);
  if (!numWords)
    return decline();
  auto get = [&](Field field) { return PyTuple_GetItem(recording, field); };

  Owned result(out == Py_None ? PyObject_CallNoArgs(get(MakeResult))
                              : Py_NewRef(out));
  if (!result || (out == Py_None && !call.addAddress(result.get())))
    return nullptr;
  int64_t start = call.values[last], end = start + operands[last].span;
  for (size_t i = 0; i <= last; ++i) {
    int64_t value = words[operands[i].slot] = call.values[i];
    if (i < last && operands[i].span && value < end &&
        start < value + operands[i].span)
      return decline();
  }
  if (out != Py_None &&
      !Owned(PyObject_CallFunctionObjArgs(get(NoteWrite), out, nullptr)))
    return nullptr;

  Owned workspace;
  void *scratch = nullptr;
  if (handles.workspaceBytes) {
    workspace.reset(PyObject_CallNoArgs(get(MakeWorkspace)));
    if (!workspace)
      return nullptr;
    scratch = toPointer(Owned(
        PyObject_CallMethodObjArgs(workspace.get(), names.dataPtr, nullptr)));
  }
  void *stream = toPointer(Owned(PyObject_CallNoArgs(get(GetStream))));
  if (PyErr_Occurred())
    return nullptr;

  // A launch waits if the GPU is far behind.
  PyThreadState *thread = PyEval_SaveThread();
  TgStatus status =
      handles.invoke(handles.program, handles.device, words, numWords, scratch,
                     handles.workspaceBytes, stream);
  PyEval_RestoreThread(thread);
  return status == TG_SUCCESS ? result.release() : decline();
}

/// describe(tensor_types, arguments, context, is_grad_enabled) -> key or None
static PyObject *describe(PyObject *, PyObject *const *args, Py_ssize_t count) {
  Description call;
  if (count != 4 || !call.read(args[1], args[2], args[0], args[3] == Py_True))
    return decline();
  return call.takeKey().release();
}

/// replay(recordings, then the same) -> result or None
static PyObject *replay(PyObject *, PyObject *const *args, Py_ssize_t count) {
  Description call;
  if (count != 5 || !call.read(args[2], args[3], args[1], args[4] == Py_True))
    return decline();
  Owned key = call.takeKey();
  // Another thread may empty the dictionary while the call runs.
  Owned recording(key ? Py_XNewRef(PyDict_GetItemWithError(args[0], key.get()))
                      : nullptr);
  if (!recording)
    return decline();
  return run(recording.get(), call, PyTuple_GetItem(args[2], kNumOperands - 1));
}

template <typename Function>
static PyMethodDef define(const char *name, Function *function) {
  auto *erased = reinterpret_cast<void (*)()>(function);
  return {name, reinterpret_cast<PyCFunction>(erased), METH_FASTCALL, nullptr};
}

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__native() {
  auto intern = PyUnicode_InternFromString;
  names = {intern("data_ptr"),     intern("shape"),      intern("stride"),
           intern("dtype"),        intern("get_device"), intern("is_neg"),
           intern("requires_grad")};
  static PyMethodDef methods[] = {
      define("describe", describe), define("replay", replay), {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1,
                               methods};
  return PyErr_Occurred() ? nullptr : PyModule_Create(&module);
}
