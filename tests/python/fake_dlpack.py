"""DLPack's structures in ctypes: a producer of any tensor, well formed or not, and a reader of capsules."""

import ctypes as c

READ_ONLY, IS_COPIED, PADDED = 1, 2, 4
CPU, CUDA, CUDA_HOST, OPENCL, ROCM, CUDA_MANAGED = 1, 2, 3, 4, 10, 13
FLOAT32 = (2, 32, 1)

Deleter = c.CFUNCTYPE(None, c.c_void_p)
Exporter = c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
StreamGetter = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Legacy(c.Structure):
    _fields_ = (("tensor", DLTensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


class ExchangeAPI(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("previous", c.c_void_p),
        ("allocate", c.c_void_p),
        ("export", Exporter),
        ("others", c.c_void_p * 2),
        ("current_stream", StreamGetter),
    )


def _api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


new_capsule = _api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
capsule_name = _api("PyCapsule_GetName", c.c_char_p, c.py_object)
rename_capsule = _api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
_capsule_pointer = _api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)


def read(capsule):
    """The structure in a capsule, which it keeps alive."""
    name = capsule_name(capsule)
    managed = {b"dltensor": Legacy, b"dltensor_versioned": Versioned}[name].from_address(
        _capsule_pointer(capsule, name)
    )
    managed.capsule = capsule
    return managed


def _int64s(values):
    return None if values is None else (c.c_int64 * len(values))(*values)


class Producer:
    """Exports `memory`, an ndarray or an address, exactly as it is told to; a `version` of None means legacy."""

    def __init__(
        self, memory, shape, strides=None, *, dtype=FLOAT32, device=(CPU, 0), byte_offset=0, flags=0, version=(1, 3)
    ):
        self.memory, self.requests, self.deleted = memory, [], 0
        data = memory.ctypes.data if hasattr(memory, "ctypes") else memory
        tensor = DLTensor(data, device, len(shape), *dtype, _int64s(shape), _int64s(strides), byte_offset)
        deleter = Deleter(self._delete)
        self.managed = Versioned(version, None, deleter, flags, tensor) if version else Legacy(tensor, None, deleter)

    def _delete(self, _):
        self.deleted += 1

    def capsule(self):
        name = b"dltensor" if isinstance(self.managed, Legacy) else b"dltensor_versioned"
        return new_capsule(c.addressof(self.managed), name, None)

    def __dlpack__(self, **keywords):
        self.requests.append(keywords)
        return self.capsule()

    def __dlpack_device__(self):
        return tuple(self.managed.tensor.device)


def exchanging_producer(*majors):
    """A `Producer` type whose C exchange API is a chain of tables with those major versions."""

    def export(producer, out):
        out[0] = c.addressof(producer.managed)
        return 0

    tables = []
    for major in reversed(majors):
        previous = c.addressof(tables[-1]) if tables else None
        tables.append(ExchangeAPI((major, 3), previous, None, Exporter(export) if major == 1 else Exporter()))
    capsule = new_capsule(c.addressof(tables[-1]), b"dlpack_exchange_api", None)
    return type("Exchanging", (Producer,), {"tables": tables, "__dlpack_c_exchange_api__": capsule})
