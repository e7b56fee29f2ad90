// Adds two tensors that broadcast against each other, with any strides, using only restride's headers.
//
//   nvcc -std=c++20 -Iinclude examples/consumer/broadcast_add.cu -o broadcast_add && ./broadcast_add
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <restride/constant_shape.hpp>

using restride::Layout;
using Indexer = restride::ConstantShape<4>;

__global__ void add(const float* a, Indexer a_shape, const float* b, Indexer b_shape, float* out, Indexer out_shape) {
  const long long flat = (static_cast<long long>(blockIdx.x) * blockDim.x) + threadIdx.x;
  if (flat >= out_shape.elements()) return;
  restride::Array<int, 4> coords;
  out_shape.dims(static_cast<int>(flat), coords);
  out[out_shape.index(coords)] = a[a_shape.bindex(coords)] + b[b_shape.bindex(coords)];
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

float* counting(const Layout& layout) {
  float* data = nullptr;
  check(cudaMallocManaged(&data, layout.size() * sizeof(float)));
  std::iota(data, data + layout.size(), 0.0F);
  return data;
}

int main() {
  // A channels-last batch, seen as NCHW, plus one bias per channel.
  const Layout images = Layout::contiguous({8, 32, 32, 3}).permute({0, 3, 1, 2});
  const Layout biases = Layout::contiguous({3, 1, 1});
  const Layout sums = Layout::contiguous(images.shape());
  float* const a = counting(images);
  float* const b = counting(biases);
  float* const out = counting(sums);

  constexpr int kBlock = 256;
  add<<<(sums.size() + kBlock - 1) / kBlock, kBlock>>>(a, images, b, biases, out, sums);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (const auto& [index, offset] : restride::IndexIter(sums)) {
    wrong += out[offset] != a[images.offset_of(index)] + b[index[1]];
  }
  std::printf("%d of %lld sums are wrong\n", wrong, static_cast<long long>(sums.size()));
  for (float* data : {a, b, out}) check(cudaFree(data));
  return wrong == 0 ? 0 : 1;
}
