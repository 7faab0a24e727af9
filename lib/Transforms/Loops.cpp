//===- Loops.cpp - What several passes do with an scf.for -----------------===//

#include "Loops.h"

using namespace mlir;
using namespace mlir::tilegemm;

scf::IfOp mlir::tilegemm::skipIfEmpty(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value runs = builder.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
  auto branch = scf::IfOp::create(builder, loop.getResultTypes(), runs,
                                  /*withElseRegion=*/true);
  loop.replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, loop.getInitArgs());
  builder.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));
  return branch;
}

Int mlir::tilegemm::getIteration(ImplicitLocOpBuilder &builder,
                                 scf::ForOp loop) {
  return (Int(builder, loop.getInductionVar()) - loop.getLowerBound()) /
         loop.getStep();
}
