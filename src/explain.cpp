#include "explain.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "cpu/buffer.hpp"
#include "cpu/engine.hpp"
#include "cpu/repeated_copy.hpp"
#include "cpu/tile_program.hpp"
#include "cpu/trials.hpp"
#include "cuda/engine.hpp"
#include "plan/footprint.hpp"
#include "plan/traffic.hpp"
#include "recent_copies.hpp"
#include "restride/restride.hpp"

namespace restride {

using detail::concat;
using plan::Axes;
using plan::Footprint;
using plan::kDst;
using plan::kSrc;
using plan::Problem;

namespace {

std::string row(std::string_view label, const std::string& text) {
  constexpr std::size_t kLabelColumn = 13;
  return concat(label, std::string(kLabelColumn - label.size(), ' '), text, '\n');
}

std::string decimal(double value, int places) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f", places, value);
  return text.data();
}

/// One number per item, outermost first as users write them.
template <class Items, class Field>
Shape outermost_first(const Items& items, const Field& field) {
  Shape numbers;
  for (std::size_t i = items.size(); i-- > 0;) numbers.push_back(field(items[i]));
  return numbers;
}

std::string describe_axes(const Axes& axes) {
  const auto strides = [&](plan::Operand operand) {
    return outermost_first(axes, [&](const plan::Axis& axis) { return axis.stride[operand]; });
  };
  return concat(outermost_first(axes, [](const plan::Axis& axis) { return axis.extent; }), " with byte strides ",
                strides(kSrc), " -> ", strides(kDst));
}

std::string describe_conversion(const convert::Conversion& conversion) {
  if (conversion.is_identity()) return "none";
  std::string text = concat(conversion.from, " -> ", conversion.to);
  if (conversion.scaled) text += ", times scale";
  if (conversion.shifted) text += ", plus shift";
  if (conversion.is_affine()) text += concat(", in ", conversion.compute);
  return conversion.saturate ? text + ", saturating" : text;
}

std::string describe_view(const Problem& problem) {
  if (!problem.conversion.is_identity()) return "would not do: the values are converted";
  const auto in_step = [](const plan::Axis& axis) { return axis.stride[kSrc] == axis.stride[kDst]; };
  return std::ranges::all_of(problem.axes, in_step) ? "would do: the source already has the destination's layout"
                                                    : "would not do: the layouts differ";
}

std::string describe_strip_kernel(const Problem& problem, const cpu::Strips& strips) {
  const bool converts = !problem.conversion.is_identity();
  if (converts && (strips.skips_staging() || strips.relay != nullptr || strips.exchange != nullptr)) {
    return concat("transpose strips of ", strips.width, "-byte elements, converting them in registers");
  }
  return concat(converts && strips.is_banded ? "convert rows, then " : "", "transpose ",
                strips.is_banded ? "bands" : "strips", " of ", strips.width, "-byte elements",
                converts && !strips.is_banded ? ", then convert rows" : "",
                strips.is_stepped() ? ", then scatter" : "");
}

std::string describe_kernel(const Problem& problem, const cpu::Schedule& schedule, cpu::Gaps gaps, cpu::Uses uses) {
  if (schedule.method == cpu::Method::gather) return "gather, with no tables";
  if (schedule.method == cpu::Method::convert) return "convert rows";
  if (schedule.strips) return describe_strip_kernel(problem, *schedule.strips);
  const cpu::Buffer memory(cpu::scratch_bytes(problem, schedule), nullptr);
  cpu::Arena arena(memory.data(), memory.size());
  if (schedule.method == cpu::Method::move) {
    return cpu::Move(problem.axes, problem.src_width(), gaps, schedule.isa, arena, uses, schedule.moves).describe();
  }
  return cpu::TileProgram(schedule.tiling.tile_axes(problem.axes), problem, schedule, gaps, arena, uses).describe();
}

std::string describe_tile(const Job& job) {
  if (const auto& strips = job.schedule.strips) {
    return concat("strips of ", strips->height, " x ", strips->breadth, " from matrices of ", strips->matrices.height,
                  " x ", strips->matrices.breadth, "; runs of ", strips->breadth * strips->matrices.src_step,
                  " bytes read and ", strips->height * strips->matrices.dst_step, " written");
  }
  if (job.schedule.method != cpu::Method::tiles) return "none: the copy is too small to repay tiles";
  const plan::Tiling& tiling = job.schedule.tiling;
  const Axes tile = tiling.tile_axes(job.problem.axes);
  return concat(outermost_first(tiling.cuts, [](const plan::Cut& cut) { return cut.tile; }), ", in panels of ",
                outermost_first(tiling.cuts, [](const plan::Cut& cut) { return cut.panel; }), "; runs of ",
                Footprint(tile, kSrc, job.problem.src_width()).run_bytes, " bytes read and ",
                Footprint(tile, kDst, job.problem.dst_width()).run_bytes, " written");
}

std::string describe_stores(const cpu::Schedule& schedule, bool cannot_shuffle) {
  if (schedule.strips && schedule.strips->is_cached) {
    return concat("cached, ", schedule.strips->relay != nullptr ? "by a relay of two buffers" : "from registers",
                  "; lines are prefetched a little ahead");
  }
  if (schedule.has_outlet && cannot_shuffle) {
    return concat("cached, as shuffles would read gaps", schedule.prefetches ? "; the next panel is prefetched" : "");
  }
  if (schedule.has_outlet && !schedule.prefetches)
    return "streaming, from registers; rows are prefetched a little ahead";
  if (schedule.has_outlet || (schedule.strips && schedule.strips->skips_staging())) {
    return "streaming, from registers; the next panel is prefetched";
  }
  if (schedule.streams_from_registers) return "streaming, from registers";
  if (schedule.streams_in_pieces) return "streaming, a few lines at a time; rows are prefetched a little ahead";
  if (schedule.strips && schedule.strips->relay != nullptr) {
    return "streaming, by a relay of two buffers; the next panel is prefetched";
  }
  if (schedule.strips && schedule.strips->exchange != nullptr) {
    return "streaming, by an exchange in one buffer; rows are prefetched a little ahead";
  }
  if (schedule.strips && schedule.strips->is_banded) {
    return concat(schedule.streams ? "streaming" : "cached", ", from bands; rows are prefetched a little ahead");
  }
  if (schedule.streams) return "streaming, from a staging buffer; the next panel is prefetched";
  return schedule.prefetches ? "cached; the next panel is prefetched" : "cached";
}

std::string describe_rival(const cpu::Schedule& planned, const cpu::Schedule& rival) {
  const char* const way = rival.workers == 1 && planned.workers > 1 ? "one thread"
                          : rival.is_streamed()                     ? "streaming stores"
                          : rival.expects_memory()                  ? "prefetches"
                                                                    : "leaving its operands to L3";
  return concat("also tries ", way, ", and keeps to the quicker");
}

/// How later runs differ from the first, which takes `first_kernel`.
std::optional<std::string> describe_repeats(const Job& job, const std::string& first_kernel,
                                            const cpu::Tuning& tuning) {
  if (const auto rival = cpu::find_rival(job.problem, job.schedule, tuning))
    return describe_rival(job.schedule, *rival);
  const cpu::Schedule later = cpu::find_prepared_schedule(job.problem, job.schedule, tuning).value_or(job.schedule);
  if (!cpu::repays_keeping_tables(job.problem, later)) return std::nullopt;
  const std::string kernel = describe_kernel(job.problem, later, cpu::Gaps::readable, cpu::Uses::many);
  return kernel == first_kernel ? std::nullopt : std::optional(kernel);
}

/// One loop per axis of the destination, the last innermost.
Axes naive_loops(const TensorView& src, const TensorView& dst) {
  Axes loops;
  for (std::size_t i = 1; i <= dst.shape().size(); ++i) {
    const std::size_t axis = dst.shape().size() - i;
    if (dst.shape()[axis] == 1) continue;
    const bool in_src = i <= src.shape().size() && src.shape()[src.shape().size() - i] != 1;
    loops.push_back(
        {dst.shape()[axis], {in_src ? src.byte_strides()[src.shape().size() - i] : 0, dst.byte_strides()[axis]}});
  }
  return loops;
}

std::string describe_traffic(const Job& job, const TensorView& src, const TensorView& dst) {
  const Problem& problem = job.problem;
  const std::int64_t cache = cpu::default_tuning().l1_bytes;
  const double naive = count_line_traffic(naive_loops(src, dst), src.dtype().size(), dst.dtype().size(), cache);

  // A panel finishes each line of the operands while it has it.
  const Axes panel =
      job.schedule.method == cpu::Method::tiles ? job.schedule.tiling.panel_axes(problem.axes) : problem.axes;
  const double per_panel = static_cast<double>(Footprint(panel, kSrc, problem.src_width()).lines() +
                                               Footprint(panel, kDst, problem.dst_width()).lines());
  const double planned = per_panel * static_cast<double>(problem.elements) / static_cast<double>(count_elements(panel));
  return concat(decimal(planned, 0), " cache lines; a naive loop moves ", decimal(naive, 0), " (",
                decimal(naive / planned, 1), " times as many) through a ", cache / 1024, " KiB cache");
}

/// The inputs that would be set aside first; empty if none would.
std::string name_overlapping(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  std::string roles;
  const auto add = [&](const TensorView* input, const char* role) {
    if (input != nullptr && may_overlap(*input, dst)) roles += concat(roles.empty() ? "" : " and ", role);
  };
  add(&src, "the source");
  add(std::get_if<TensorView>(&options.scale), "scale");
  add(std::get_if<TensorView>(&options.shift), "shift");
  return roles;
}

std::string describe_overlap(const std::string& roles) {
  return roles.empty() ? "none" : "first copies " + roles + " to a temporary, and plans again from there";
}

/// What is the same on every device, and then `describe_method()` unless there is nothing to do.
template <class Describe>
std::string report_with(const Problem& problem, const TensorView& src, const TensorView& dst,
                        const CopyOptions& options, const Describe& describe_method) {
  const plan::Pointers pointers = plan::make_pointers(src.data(), dst.data(), options);
  const bool has_addresses = pointers.src != nullptr && pointers.dst != nullptr;
  std::string text = row("source", to_string(src)) + row("destination", to_string(dst));
  if (problem.elements == 0) return text + row("kernel", "none: there are no elements");

  text += row("merged axes", describe_axes(problem.axes));
  text += row("conversion", describe_conversion(problem.conversion));
  text += row("view", describe_view(problem));
  if (has_addresses && is_onto_itself(problem, pointers)) {
    return text + row("kernel", "none: the source is the destination");
  }
  if (has_addresses) text += row("overlap", describe_overlap(name_overlapping(src, dst, options)));
  const bool interleaved = has_addresses && problem.spans_meet(pointers) && !may_overlap(src, dst);
  return text + describe_method(interleaved);
}

std::string explain_on_gpu(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  const Problem problem(src, dst, options);
  cuda::check_devices(src, dst, options);
  return report_with(problem, src, dst, options, [&](bool interleaved) {
    std::string text;
    for (const auto& [label, line] : cuda::describe(problem, src, dst, options, interleaved)) text += row(label, line);
    return text;
  });
}

}  // namespace

std::string report(const Job& job, const TensorView& src, const TensorView& dst, const CopyOptions& options,
                   const cpu::Tuning* tuning_if_kept) {
  return report_with(job.problem, src, dst, options, [&](bool interleaved) {
    const cpu::Gaps gaps = interleaved ? cpu::Gaps::forbidden : cpu::Gaps::readable;
    const std::string kernel = describe_kernel(job.problem, job.schedule, gaps, cpu::Uses::one);
    std::string text = row("kernel", kernel);
    text += row("tile", describe_tile(job));
    text += row("ISA", std::string(name(job.schedule.isa)));
    text += row("threads", concat(job.schedule.workers));
    text += row("stores", describe_stores(job.schedule, interleaved && job.problem.conversion.is_identity()));
    const bool has_addresses = src.data() != nullptr && dst.data() != nullptr;
    const bool is_planned_afresh = interleaved || (has_addresses && !name_overlapping(src, dst, options).empty());
    if (tuning_if_kept != nullptr && !is_planned_afresh) {
      if (const auto change = describe_repeats(job, kernel, *tuning_if_kept)) text += row("if repeated", *change);
    }
    return text + row("traffic", describe_traffic(job, src, dst));
  });
}

std::string explain(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  if (cuda::takes(src, dst)) return explain_on_gpu(src, dst, options);
  const cpu::Tuning& tuning = cpu::default_tuning();
  const Job job(src, dst, options, tuning);
  const bool is_kept = takes_own_resources(options) && is_worth_keeping(src, dst, tuning);
  return report(job, src, dst, options, is_kept ? &tuning : nullptr);
}

}  // namespace restride
