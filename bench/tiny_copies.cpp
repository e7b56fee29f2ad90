// Times one-shot copies over a rotating set of 64 tiny layouts, so that no plan could be reused from the last call.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "restride/restride.hpp"

namespace {

constexpr int kLayouts = 64;
constexpr int kPasses = 200;
constexpr int kRepeats = 50;

/// A permuted view of rank 2 to 4 and extents 2 to 4.
restride::Layout random_layout(std::mt19937& dice) {
  std::vector<int> shape(2 + dice() % 3);
  for (int& extent : shape) extent = 2 + static_cast<int>(dice() % 3);
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  while (std::ranges::is_sorted(axes)) std::ranges::shuffle(axes, dice);
  return restride::Layout::contiguous(shape).permute(axes);
}

}  // namespace

int main() {
  std::vector<float> in(256);
  std::vector<float> out(in.size());
  std::mt19937 dice(0);  // NOLINT(bugprone-random-generator-seed): the same layouts in every run
  std::vector<std::pair<restride::TensorView, restride::TensorView>> copies;
  while (copies.size() < kLayouts) {
    const restride::Layout layout = random_layout(dice);
    copies.emplace_back(restride::TensorView(in.data(), layout),
                        restride::TensorView(out.data(), restride::Layout::contiguous(layout.shape())));
  }

  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (int pass = 0; pass < kPasses; ++pass) {
      for (const auto& [src, dst] : copies) restride::copy(src, dst);
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%.0f ns per restride::copy\n", best.count() / (kPasses * kLayouts));
}
