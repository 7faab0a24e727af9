//===- Remarks.h - What the passes leave for a summary ----------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_REMARKS_H
#define TILEGEMM_DIALECT_REMARKS_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::tilegemm {

/// Remarks that a model gives by the thousand. tg-opt prints each, and the
/// other tools sum them up.
enum class Finding { LeftAlone, Copied, NotFused, PlainKernel };

inline InFlightDiagnostic emitFinding(Location loc, Finding finding) {
  InFlightDiagnostic remark = emitRemark(loc);
  remark.getUnderlyingDiagnostic()->getMetadata().emplace_back(int(finding));
  return remark;
}

inline std::optional<Finding> getFinding(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Remark ||
      diagnostic.getMetadata().empty())
    return std::nullopt;
  return Finding(diagnostic.getMetadata().front().getAsInteger());
}

/// Of what goes to MLIR's remark engine, which is off until a filter names it.
constexpr StringLiteral kRemarkCategory = "tilegemm";

/// On an `scf.if` whose else region does the same work for operands that are
/// less aligned, or larger.
constexpr StringLiteral kFallbackAttrName = "tilegemm.fallback";

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_REMARKS_H
