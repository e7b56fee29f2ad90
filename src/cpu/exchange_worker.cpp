#include "cpu/exchange_worker.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "cpu/kernel_tables.hpp"
#include "cpu/move.hpp"
#include "cpu/panel_lines.hpp"

namespace restride::cpu {

using plan::ceil_div;
using plan::kLineBytes;
using plan::round_up;

namespace {

constexpr std::int64_t kMostLegRows = kTallLegs.column_bytes;
/// From two legs, in whole groups.
constexpr std::int64_t kMostPrefetchedRows = 2 * kMostLegRows;

/// Prefetches are this much further ahead than the order of reading demands.
constexpr std::int64_t kSpareSteps = 2;

/// The last panel takes in what is left, if that is less than a block.
std::int64_t most_columns(const Strips& strips) noexcept { return strips.panel_breadth + strips.legs.block_columns; }

std::int64_t buffer_bytes(const LegShape& legs, std::int64_t columns) noexcept {
  return ceil_div(columns, legs.block_columns) * legs.block_bytes;
}

std::int64_t staged_bytes(const LegShape& legs) noexcept { return std::int64_t{kGroupColumns} * legs.staged_pitch; }

std::int64_t room_for_exchange(const LegShape& legs, std::int64_t columns) noexcept {
  return Arena::room_for<std::byte>(buffer_bytes(legs, columns)) + Arena::room_for_staging(staged_bytes(legs));
}

Exchange take_exchange(const Strips& strips, Gaps gaps, std::int64_t columns, Arena& arena) noexcept {
  BandReader reader = *strips.exchange;
  if (gaps != Gaps::readable) reader.fill = reader.fill_sparing_gaps;
  return {.reader = reader,
          .legs = strips.legs,
          .buffer = arena.take<std::byte>(buffer_bytes(strips.legs, columns)),
          .staged = arena.take_staging(staged_bytes(strips.legs)),
          .waiting = {}};
}

void drain(Exchange& exchange) noexcept {
  if (exchange.waiting.begin != exchange.waiting.end) exchange_leg(exchange, {}, {});
}

/// Lists `rows` in groups for a `Prefetch`. Within each `stretch` of them, a stream has neighbouring rows.
std::int64_t* list_streams(std::span<const std::int64_t> rows, std::int64_t stretch, std::int64_t shift,
                           std::int64_t* list) noexcept {
  const std::int64_t count = std::ssize(rows);
  for (std::int64_t top = 0; top < count; top += stretch) {
    const std::int64_t groups = ceil_div(std::min(stretch, count - top), kPrefetchStreams);
    for (std::int64_t group = 0; group < groups; ++group) {
      for (std::int64_t stream = 0; stream < kPrefetchStreams; ++stream) {
        *list++ = rows[static_cast<std::size_t>(std::min(top + stream * groups + group, count - 1))] + shift;
      }
    }
  }
  return list;
}

}  // namespace

ExchangeWorker::ExchangeWorker(const plan::Problem& problem, const Strips& strips, Isa isa,
                               const plan::Pointers& pointers, void* scratch) noexcept
    : strips_(strips),
      src_(pointers.src),
      arena_(scratch, scratch_bytes(strips)),
      target_(strips, isa, pointers.dst, arena_),
      rows_(arena_.take<std::int64_t>(strips.most_height)),
      queued_rows_(arena_.take<std::int64_t>(kMostLegRows)),
      prefetched_rows_(arena_.take<std::int64_t>(kMostPrefetchedRows)),
      exchange_(take_exchange(strips, gaps_of(problem, pointers), most_columns(strips), arena_)),
      exchange_of_ends_(take_exchange(strips, gaps_of(problem, pointers), strips.legs.block_columns, arena_)) {}

std::int64_t ExchangeWorker::scratch_bytes(const Strips& strips) noexcept {
  return StripTarget::room_for(strips) + Arena::room_for<std::int64_t>(strips.most_height) +
         Arena::room_for<std::int64_t>(kMostLegRows) + Arena::room_for<std::int64_t>(kMostPrefetchedRows) +
         room_for_exchange(strips.legs, most_columns(strips)) +
         room_for_exchange(strips.legs, strips.legs.block_columns);
}

void ExchangeWorker::run(Claim claim) noexcept {
  StripWalk walk = target_.walk(claim);
  for (Strip strip = walk.next(rows_); strip.height != 0; strip = walk.next(rows_)) cut_panels(strip);
  queue({});
  drain(exchange_);
  target_.flush();
}

void ExchangeWorker::cut_panels(const Strip& strip) noexcept {
  // The first is short if the others then start on lines of the source. A line that two blocks share is read twice.
  const std::int64_t step = strips_.matrices.src_step;
  const bool is_in_phase = (rows_[1] - rows_[0]) % kLineBytes == 0 && kLineBytes % step == 0;
  const std::int64_t begin = strip.left - strip.first_read;
  const auto place = reinterpret_cast<std::uintptr_t>(src_ + rows_[0] + begin * step) % kLineBytes;
  std::int64_t next = begin - (is_in_phase ? static_cast<std::int64_t>(place) / step : 0);
  for (Bounds panel{begin, begin}; panel.end < strips_.breadth;) {
    next += strips_.panel_breadth;
    panel = {panel.end, next + strips_.legs.block_columns > strips_.breadth ? strips_.breadth : next};
    cut_legs(strip, panel);
  }
}

void ExchangeWorker::cut_legs(const Strip& strip, Bounds panel) noexcept {
  const std::int64_t most_rows = strips_.leg_rows();
  const std::int64_t bottom = strip.top + strip.height;
  Place leg{strip, rows_, panel};
  // A matrix's first strip is short by its lead, and so is that strip's first leg.
  for (std::int64_t top = strip.top == 0 ? -target_.lead() : strip.top; top < bottom; leg.strip.follows_above = true) {
    leg.strip.top = std::max(top, strip.top);
    leg.rows = rows_ + (leg.strip.top - strip.top);
    // Reads and writes overlap only as far as neighbouring legs are alike, so the last two share what is left.
    const bool shares = bottom - top > most_rows && bottom - top <= most_rows * 3 / 2;
    top += shares ? round_up((bottom - top) / 2, plan::steps_per_whole_lines(strips_.dst_width)) : most_rows;
    leg.strip.height = std::min(top, bottom) - leg.strip.top;
    if (std::min(top, bottom) <= strips_.matrices.height) {
      queue(leg);
      continue;
    }
    const StripWrap& wrap = target_.wrap();
    wrap.for_each_period(strip.first_read, panel, wrap.followed(),
                         [&](Bounds columns) { queue({leg.strip, leg.rows, columns}); });
    run_ends(leg);
  }
}

void ExchangeWorker::queue(const Place& next) noexcept {
  if (queued_.strip.height != 0) run_leg(exchange_, queued_, list_prefetches(queued_, next));
  queued_ = {next.strip, queued_rows_, next.columns};
  strips_.copy_rows({next.rows, next.rows + next.strip.height}, 0, queued_rows_);
}

Prefetch ExchangeWorker::list_prefetches(const Place& leg, const Place& next) noexcept {
  const std::int64_t step = strips_.matrices.src_step;
  const std::int64_t breadth = std::max(leg.columns.end - leg.columns.begin, next.columns.end - next.columns.begin);
  const auto list = [&](const Place& listed, std::int64_t rows, std::int64_t* end) {
    const std::int64_t left = std::min(listed.columns.begin, strips_.breadth - breadth);
    return list_streams({listed.rows, listed.rows + rows}, strips_.stretch, left * step, end);
  };
  Prefetch ahead{.base = src_,
                 .group = prefetched_rows_,
                 .end = list(leg, leg.strip.height, prefetched_rows_),
                 .step = kExchangedLines * kLineBytes,
                 .reach = std::max<std::int64_t>(breadth * step - 1 - (kExchangedLines - 1) * kLineBytes, 0),
                 .fills_l1 = strips_.prefetches.fills_l1};
  // Such a reader needs only the start of each row, unless they follow each other.
  if (exchange_.reader.lead != 0 && strips_.stretch == kPrefetchStreams)
    ahead.reach = std::min(ahead.reach, exchange_.reader.lead - 1);
  const std::int64_t own_steps = count_steps(ahead);
  const std::int64_t next_rows = std::min(round_up(strips_.rows_ahead + 1, strips_.stretch), next.strip.height);
  ahead.end = list(next, next_rows, prefetched_rows_ + (ahead.end - ahead.group));

  // The last leg has asked for the first steps of this one.
  const std::int64_t per_group = ceil_div(ahead.reach, ahead.step) + 1;
  const std::int64_t lead = strips_.rows_ahead * per_group / kPrefetchStreams + kSpareSteps;
  const std::int64_t asked = std::min(lead, own_steps);
  const std::int64_t steps = std::min(own_steps + lead, count_steps(ahead)) - asked;
  ahead.group += asked / per_group * kPrefetchStreams;
  ahead.along = asked % per_group * ahead.step;
  const std::int64_t lanes = (leg.columns.end - leg.columns.begin) * ceil_div(leg.strip.height, strips_.row_grain);
  ahead.rate = (steps << kRateBits) / lanes;
  return ahead;
}

void ExchangeWorker::run_ends(const Place& leg) noexcept {
  const StripWrap& wrap = target_.wrap();
  const auto run_rows = [&](std::int64_t top, std::span<const std::int64_t> rows, std::int64_t shift, Bounds places) {
    wrap.for_each_period(leg.strip.first_read, leg.columns, places, [&](Bounds columns) {
      std::array<std::int64_t, kMostLegRows> shifted;
      strips_.copy_rows(rows, shift, shifted.data());
      Place end{leg.strip, shifted.data()};
      end.strip.top = top;
      end.strip.height = std::ssize(rows);
      end.strip.follows_above = false;
      for (std::int64_t left = columns.begin; left < columns.end; left += strips_.legs.block_columns) {
        end.columns = {left, std::min(left + strips_.legs.block_columns, columns.end)};
        run_leg(exchange_of_ends_, end, {});
      }
    });
  };
  const std::int64_t* const wrapped = leg.rows + leg.strip.height - wrap.rows;
  run_rows(leg.strip.top, {leg.rows, wrapped}, 0, wrap.followed_by_none());
  run_rows(0, {wrapped, wrapped + wrap.rows}, -wrap.columns * strips_.matrices.src_step, wrap.following_none());
  drain(exchange_of_ends_);
}

void ExchangeWorker::run_leg(Exchange& exchange, const Place& leg, const Prefetch& ahead) noexcept {
  // The columns that wait need the target's present list.
  if (!target_.has_listed(leg.strip)) drain(exchange_);
  StripColumns columns = target_.columns_of(leg.strip);
  columns.begin = leg.columns.begin;
  columns.end = leg.columns.end;
  exchange_leg(exchange, {src_, leg.rows, leg.strip.height, columns}, ahead);
}

}  // namespace restride::cpu
