// The numbers that shape a copy on any CPU. None affects its result.
#pragma once

#include <cstdint>

namespace restride::cpu {

/// A copy of no more elements than this takes less time with a list of them all than with a plan.
inline constexpr std::int64_t kMostTinyElements = 128;

/// Per thread, as the manual promises. Tiles that would need more, mostly for arrays of coefficients, are made smaller.
inline constexpr std::int64_t kMostScratchBytes = 4 << 20;

/// A loop of fewer steps spends more on starting than on its work.
inline constexpr std::int64_t kShortLoop = 8;

/// Smaller matrices, in bytes, cost more to set up than a byte shuffle takes to do them.
inline constexpr std::int64_t kSmallestTransposition = 256;

/// A thin transposition beats shuffling this many channels. Without line vectors it also beats fewer, if they would
/// take so many look-ups for each row of its square, and their planes have so many bytes.
inline constexpr std::int64_t kLeastThinChannels = 5;
inline constexpr std::int64_t kLookUpsPerThinSplit = 2;
inline constexpr std::int64_t kLookUpsPerThinMerge = 3;
inline constexpr std::int64_t kShortestThinPlane = 64;

/// A square of channels pays if at least one in this many of its rows is a plane.
inline constexpr std::int64_t kMostRowsPerPlane = 4;

/// A shuffle that fills this many bytes of each lane by one look-up beats one that fills them all by several.
inline constexpr std::int64_t kLeastLaneUse = 12;

/// Working out a term of a shuffle takes about as long as gathering this many pieces.
inline constexpr std::int64_t kPiecesPerShuffleTerm = 128;

/// Two transpositions beat a shuffle that takes this many look-ups for each lane; with line vectors, only if it also
/// takes the second number for each of those.
inline constexpr int kLookUpsPerPivot = 5;
inline constexpr int kWideLookUpsPerPivot = 8;
/// With those, this takes the place of the first if no neighbours in the destination are neighbours in the source.
inline constexpr int kLookUpsPerLonePivot = 4;

/// A partial transposition beats a shuffle if its short rows have this many elements. With line vectors, their bytes
/// times the shuffle's look-ups must also come to the second number.
inline constexpr std::int64_t kLeastPartialRow = 5;
inline constexpr std::int64_t kLeastPartialLookUps = 40;

/// A gather spends little of its time on starting loops of this many pieces.
inline constexpr std::int64_t kLongGather = 64;

/// A smaller box, in bytes, does not repay the longer tables of a shuffle with wide lanes.
inline constexpr std::int64_t kSmallestWideShuffle = 2048;

/// Each look-up of a wide lane loads two lines. More than this many repay that only if they find four elements each,
/// and narrow lanes would take over half as many.
inline constexpr int kMostWideTerms = 4;

/// The most rows, on both sides together, that a transposition lists. More would crowd the tile out of the cache.
inline constexpr std::int64_t kMostTransposedRows = 4096;

/// Rows of fewer elements are gathered into one before they are converted: a call costs about as much as this many.
inline constexpr std::int64_t kShortConversion = 32;
/// A call of `LineKernels` costs more, so rows are joined if they have fewer bytes than this, as `float32` or wider.
inline constexpr std::int64_t kLongLineConversion = 448;
/// With an outlet they need not be, if they make whole lines of results or have this many elements.
inline constexpr std::int64_t kShortestRaggedConversion = 48;

/// In elements. A coefficient is spelt out for shorter rows than these, which can then be converted as one: if it has
/// one value for each row, and if all rows have the same values. The latter are kept from tile to tile.
inline constexpr std::int64_t kLongUniformRow = 128;
inline constexpr std::int64_t kLongRepeatedRow = 512;

/// The bytes converted between turns of the pump. Fewer overlap better with memory; more spend less on the calls.
inline constexpr std::int64_t kConversionStep = 2048;
/// A kernel with an outlet fetches its source from L2 this far ahead: along its row, or in later ones if they are no
/// longer than the second number.
inline constexpr std::int64_t kConversionLead = 1024;
inline constexpr std::int64_t kLongestLeadingRow = 8192;
/// If all the rows along one axis have no more than this, it fetches those of a later group.
inline constexpr std::int64_t kLongestLeadingGroup = 4096;

/// The bytes of the wider side that are converted and then streamed at once. Shorter pieces spend more on their calls;
/// during longer ones, memory runs out of either reads or writes.
inline constexpr std::int64_t kStreamedPiece = 768;

/// Shorter rows of pixels are quicker to split and then to cast: see `PixelCast`.
inline constexpr std::int64_t kLongPixelRow = 4096;

/// The hardware prefetcher can follow this many planes, and the run of their cells.
inline constexpr std::int64_t kFewPlanes = 4;

/// The bytes of each of those planes that are converted in turn.
inline constexpr std::int64_t kSideBySideStep = 1024;

/// This many planes repay streaming from registers at half the usual length.
inline constexpr int kManyPlanes = 8;

/// Longer staged rows are streamed in pieces, which overlap better with the kernels.
inline constexpr std::int64_t kLongestWholeRow = 512;

/// Runs of this many bytes are long: the hardware prefetcher has time to get ahead along them.
inline constexpr std::int64_t kLongRun = 1024;

/// Rows of this many bytes take no longer to start than to copy, in whatever order.
inline constexpr std::int64_t kLongRow = 256;

/// If a copy reads this many lines for each that it writes, the kind of store hardly matters.
inline constexpr std::int64_t kLeastSparsity = 7;

/// From L3, the hardware prefetcher needs no help with a tile that is this few runs on each side.
inline constexpr std::int64_t kFewRuns = 2;

/// A tile of a few runs that is neither prefetched nor staged is as long as this many others.
inline constexpr std::int64_t kSequentialTiles = 4;
/// One of long rows that pass through no buffer is as long as this many.
inline constexpr std::int64_t kUnbufferedTiles = 8;
/// Any other that converts grows by a usual tile for each so many bytes of a worker's traffic, which leaves enough to
/// share.
inline constexpr std::int64_t kShareOfJoinedTile = 256 << 10;
/// A tile whose kernel streams, or casts pixels, is as long as this many others, as the ends of its rows are slow.
inline constexpr std::int64_t kSelfStreamedTiles = 16;

/// A tile for plain stores has no longer sides than this, in elements, or one of narrow elements would outgrow L2.
inline constexpr std::int64_t kLongestCachedSide = 128;

/// But if the whole copy fits in L2, its rows in the destination may be this long, in bytes or elements. Their partial
/// lines are loaded once for each tile that shares them. See also `Tuning::widest_lengthened`.
inline constexpr std::int64_t kResidentRowBytes = 1024;
inline constexpr std::int64_t kLongestResidentRow = 512;

/// A tile for plain stores may read rows of this many elements if it narrows them before it rearranges them.
inline constexpr std::int64_t kLongNarrowedRow = 256;

/// With this many tiles each, it matters little that some workers have one more.
inline constexpr std::int64_t kTilesToEvenOut = 4;

/// Strips that are joined take longer each, and leave the others longer to wait.
inline constexpr std::int64_t kJoinedStripsToEvenOut = 16;

[[nodiscard]] constexpr bool shares_out(std::int64_t units, int workers) noexcept {
  return units % workers == 0 || units >= kTilesToEvenOut * workers;
}

/// The longer a streamed tile's rows in the destination, the more runs it reads. Up to the first number they cost
/// nothing; past the second, a panel has no room to make them long.
inline constexpr std::int64_t kFewPanelRuns = 40;
inline constexpr std::int64_t kMostPanelRuns = 96;

/// The hardware prefetcher starts afresh on each of these.
inline constexpr std::int64_t kPageBytes = 4096;

/// Staged rows of this many bytes start on lines, so that few stores straddle two pages. On Zen 3 each such store waits
/// for the streaming stores before it, and takes as long as copying 2 KiB.
inline constexpr std::int64_t kShortestAlignedRow = 256;

/// Staged rows of a multiple of this many bytes are padded by a line, or a block's rows would share too few cache sets.
inline constexpr std::int64_t kAliasingPitch = 512;

/// At a multiple of this pitch, the lines of a column fall in too few sets of L1 to stay there for the next.
inline constexpr std::int64_t kCrowdingPitch = 1024;

/// The same for L2.
inline constexpr std::int64_t kL2CrowdingPitch = 32 << 10;

/// This many rows of a strip in one set of L1 leave no room for anything else.
inline constexpr int kCrowdingRows = 8;

/// A kernel does two loops in a call. With fewer rows in those, it gains more by taking the longest loop first.
inline constexpr std::int64_t kLeastOrderedRows = 32;

/// Rows that are written side by side leave this many more lines of a set to the run that is read.
inline constexpr int kWaysLeftToReads = 2;

/// A worker with this many planes loses little if another prefetches its first few.
inline constexpr std::int64_t kPlanesToStayApart = 200;

/// A core waits for the lines of about this many rows at once.
inline constexpr std::int64_t kRowsInFlight = 32;

/// Rows queue in L2 even if they start this many bytes from each other's place, as a few sets then serve them all.
inline constexpr std::int64_t kQueueingReach = 192;

/// In bytes. Such rows are slow in bands if they are shorter than the first, and gain little in tiles past the second.
inline constexpr std::int64_t kShortestQueueingBand = 512;
inline constexpr std::int64_t kLongestPackedRow = 2048;

/// A shuffle or a gather that goes down more rows than this in one set gains by packing them first. Cells of under
/// 8 bytes come back to each line more often.
inline constexpr std::int64_t kMostGatheredInSet = 16;
inline constexpr std::int64_t kMostNarrowGatheredInSet = 12;

/// A transposition gains by a buffer for its result if it leaves this many more unfinished lines in a set than that
/// holds.
inline constexpr int kSpareScatteredRows = 24;

/// In bytes. The blocks of a banded transposition are about as large as L1. Their columns are long enough for the
/// hardware prefetcher, and leave their rows room to be so too. Those of bytes are half as long.
inline constexpr std::int64_t kBandedBlockBytes = 32 << 10;
inline constexpr std::int64_t kLongestBandedRun = 512;
/// In elements. Shorter columns cost more to start than a crowded source does.
inline constexpr std::int64_t kShortestBandedColumn = 40;

/// Bands grow no taller than this to take whole columns, as their rows get shorter.
inline constexpr std::int64_t kMostWholeRows = 128;

/// A last strip that would be no more than one part in this many joins the one before.
inline constexpr std::int64_t kSliversPerStrip = 4;

/// A column has a partial line at each end unless it is in phase. These slow it until it has this many bytes.
inline constexpr std::int64_t kLongRaggedColumn = 2048;

/// A relay has nothing to do between the columns of its last block. Shorter rows, in bytes, have too few others.
inline constexpr std::int64_t kShortestRelayedRow = 768;

/// Strips wrap only where so many columns follow each other that the ends cost little.
inline constexpr std::int64_t kLeastWrappedExtent = 4;

/// A smaller matrix of short columns, in bytes, does not repay the listing of its rows and columns.
inline constexpr std::int64_t kSmallestShortMatrix = 16 << 10;

/// Two buffers for the tallest of such strips, and the slots of its columns, stay within `kMostScratchBytes`, even if
/// it is made half as broad again.
inline constexpr std::int64_t kMostStripBytes = 768 << 10;
inline constexpr std::int64_t kMostStripColumns = 4096;

/// How far ahead of its stores a stepped destination is prefetched: enough to cover memory's delay, and little of L1.
inline constexpr std::int64_t kSteppedPrefetchBytes = 2048;

/// A matrix of `WideCells` needs no more columns than this to have long rows.
inline constexpr std::int64_t kMostWideColumns = 256;
/// In bytes. Its columns' ends are stored the plain way, and its first reads are not prefetched.
inline constexpr std::int64_t kShortestWideColumn = 1024;
inline constexpr std::int64_t kSmallestWideMatrix = 8192;
/// In bytes. Rows up to the first are split into a few planes; columns up to the second apart merge a few.
inline constexpr std::int64_t kLongestSplitRow = 512;
inline constexpr std::int64_t kLongestMergedPitch = 2048;
/// Where the source has a break after each cell, the hardware prefetcher loses its way unless they are this long. The
/// pump is then up to twice as quick.
inline constexpr std::int64_t kShortestLoneCell = 32 << 10;

/// A shuffle with fewer steps along each row spends too long on their ends to gain by an outlet.
inline constexpr std::int64_t kLeastStreamedSteps = 4;

/// In bytes. An outlet joins columns of these lengths. Shorter ones cost too much each, and longer ones suit strips.
inline constexpr std::int64_t kShortestJoinedColumn = 144;
inline constexpr std::int64_t kLongestJoinedColumn = 1024;
/// If they are whole lines, two will do; but the bytes of a column times those of a cell must come to this.
inline constexpr std::int64_t kLeastJoinedArea = 512;

/// Streaming stores that are scattered in shorter pieces may all wait for one part of L3.
inline constexpr std::int64_t kLongStreamedPiece = 256;

}  // namespace restride::cpu
