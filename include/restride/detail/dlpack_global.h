/* Makes sure that the global `DLTensor` exists. It is a struct with no tag, so it cannot be declared ahead or twice:
 * this takes the official header if there is one, and otherwise stands in for it, under its include guard. */
#ifndef DLPACK_DLPACK_H_
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#define DLPACK_DLPACK_H_

#include <stdint.h>

#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 3
#define DLPACK_FLAG_BITMASK_READ_ONLY UINT64_C(1)
#define DLPACK_FLAG_BITMASK_IS_COPIED UINT64_C(2)
#define DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED UINT64_C(4)

#include "restride/detail/dlpack_declarations.h"

#endif
#endif
