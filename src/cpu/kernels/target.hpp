// Every .cpp file in this folder is compiled once per instruction set, with RESTRIDE_TARGET naming it, and puts its
// code in that namespace.
//
// The linker keeps one copy of an inline function that several objects emit, and it may be the one that an older
// processor cannot run. So kernels call only builtins, functions of their own namespace, and always_inline functions.
#pragma once

#ifndef RESTRIDE_TARGET
#error "only kernels, which are compiled once per instruction set, may include this header"
#endif

namespace restride::cpu::RESTRIDE_TARGET {

/// The bytes in a cache line.
inline constexpr int kLine = 64;

#ifdef __AVX2__
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

/// With AVX-512, the kernels that gain by it take a whole line at a time. The others keep to `kVectorBytes`.
#ifdef __AVX512VBMI__
#define RESTRIDE_HAS_LINE_VECTORS
inline constexpr int kWidestBytes = kLine;
#else
inline constexpr int kWidestBytes = kVectorBytes;
#endif

}  // namespace restride::cpu::RESTRIDE_TARGET
