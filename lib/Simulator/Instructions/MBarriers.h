//===- MBarriers.h - What asynchronous copies do to an mbarrier -*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_INSTRUCTIONS_MBARRIERS_H
#define TILEGEMM_LIB_SIMULATOR_INSTRUCTIONS_MBARRIERS_H

#include "../Machine.h"

namespace tilegemm::simulator {

/// Where `address` says that an mbarrier is, or null after a fault.
Location locateMBarrier(Warp &warp, int lane, Space space,
                        const Address &address);

/// The mbarrier at `location`, whose initialisation `lane` must know of. Null
/// after a fault.
MBarrier *findMBarrier(Warp &warp, int lane, Location location);

/// Counts the bytes of a copy, which is over when the current phase is.
void completeBytes(Warp &warp, int lane, MBarrier &barrier, uint64_t bytes);

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_INSTRUCTIONS_MBARRIERS_H
