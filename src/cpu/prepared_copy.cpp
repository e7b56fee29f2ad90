#include "cpu/prepared_copy.hpp"

#include "cpu/claims.hpp"
#include "cpu/engine.hpp"

namespace restride::cpu {
namespace {

using Program = std::variant<Move, TileConversion, TileWorker>;

Program make_program(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
                     void* scratch, Uses uses) noexcept {
  if (schedule.method == Method::tiles)
    return Program(std::in_place_type<TileWorker>, problem, schedule, pointers, scratch, uses);
  Arena arena(scratch, scratch_bytes(problem, schedule));
  if (schedule.method == Method::convert) {
    return Program(std::in_place_type<TileConversion>, problem.axes, problem, schedule, arena);
  }
  return Program(std::in_place_type<Move>, problem.axes, problem.src_width(), gaps_of(problem, pointers), schedule.isa,
                 arena, uses, schedule.moves);
}

}  // namespace

PreparedCopy::PreparedCopy(const plan::Problem& problem, const Schedule& schedule, const plan::Pointers& pointers,
                           void* scratch, Uses uses) noexcept
    : problem_(problem), schedule_(schedule), program_(make_program(problem, schedule, pointers, scratch, uses)) {}

void PreparedCopy::run_part(const plan::Pointers& pointers, int part, int parts) noexcept {
  if (auto* const worker = std::get_if<TileWorker>(&program_)) {
    worker->aim(pointers);
    return worker->run(Claim(units_of_part(schedule_.units, part, parts)));
  }
  const plan::Pointers first = pointers.advanced(problem_.origin);
  if (auto* const convert = std::get_if<TileConversion>(&program_)) {
    convert->forget_coefficients();
    return (*convert)(first, nullptr);
  }
  (*std::get_if<Move>(&program_))(first.src, first.dst, nullptr);
}

}  // namespace restride::cpu
