// Turns an interleaved BGR image of bytes into planar RGB floats in [0, 1], in one pass.
#include <cstdint>
#include <iostream>
#include <restride/restride.hpp>
#include <span>
#include <vector>

int main() {
  using restride::Layout, restride::TensorView;

  const std::vector<std::uint8_t> pixels{0, 0, 255, 255, 51, 0};  // One red pixel and one blue.
  const Layout bgr = Layout::contiguous({1, 2, 3});               // Height, width, channel.
  const Layout rgb_planes = bgr.flip(2).permute({2, 0, 1});       // Only a description: nothing has moved yet.
  std::cout << rgb_planes << '\n';

  std::vector<float> planes(pixels.size());
  const TensorView src(std::span{pixels}, rgb_planes);
  const TensorView dst(std::span{planes}, Layout::contiguous(rgb_planes.shape()));
  restride::copy(src, dst, {.scale = 1.0 / 255});

  for (const auto& [index, offset] : restride::IndexIter(dst.layout())) {
    std::cout << index << " = " << planes[offset] << '\n';
  }
  return planes.front() == 1 && planes.back() == 1 ? 0 : 1;
}
