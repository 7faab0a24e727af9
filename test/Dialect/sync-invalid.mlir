// RUN: tg-opt %s --verify-diagnostics

!ring = !tilegemm.ring<2 x [!tilegemm.shared<8x64xf16>], tma>

gpu.module @kernels {
  gpu.func @ring_argument(%ring: !ring) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %at = tilegemm.cursor
    // expected-error @below {{the ring comes from tilegemm.alloc}}
    tilegemm.commit %ring[%at] : !ring
    gpu.return
  }

  gpu.func @other_tiles() attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    // expected-error @below {{the results are the tiles of a stage}}
    "tilegemm.wait"(%ring, %at) : (!ring, !tilegemm.cursor) -> ()
    gpu.return
  }

  gpu.func @drain_tma() attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    // expected-error @below {{cannot abandon the stages of a TMA ring}}
    tilegemm.drain %ring : !ring
    gpu.return
  }

  gpu.func @no_roles() {
    // expected-error @below {{needs at least one role}}
    "tilegemm.specialize"() <{warps = array<i32>, registers = array<i32>}> : () -> ()
    gpu.return
  }

  gpu.func @roles_without_counts() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs one count for each role}}
    tilegemm.specialize warps = [1] {
      tilegemm.barrier block
    }, {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @roles_without_registers() attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @below {{needs one count for each role}}
    tilegemm.specialize warps = [4, 4] registers = [232] {
      tilegemm.barrier block
    }, {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @role_without_warps() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{gives a role 0 warps}}
    tilegemm.specialize warps = [1, 0] {
      tilegemm.barrier block
    }, {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @odd_registers() attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{gives a role 100 registers, but needs a multiple of 8 from 24 to 256}}
    tilegemm.specialize warps = [4] registers = [100] {
      tilegemm.barrier block
    }
    gpu.return
  }

  // The roles would wait for ever for registers to become free.
  gpu.func @too_many_registers() attributes {known_block_size = array<i32: 384, 1, 1>} {
    // expected-error @below {{gives its threads 69632 registers in all, but the block has 64512}}
    tilegemm.specialize warps = [8, 1] registers = [232, 80] {
      tilegemm.barrier block
    }, {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @roles_are_padded() attributes {known_block_size = array<i32: 160, 1, 1>} {
    // expected-error @below {{has roles of 8 warps in all, but the block has 5}}
    tilegemm.specialize warps = [4, 1] registers = [232, 40] {
      tilegemm.barrier block
    }, {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @nested_roles() attributes {known_block_size = array<i32: 32, 1, 1>} {
    tilegemm.specialize warps = [1] {
      // expected-error @below {{expects parent op 'gpu.func'}}
      tilegemm.specialize warps = [1] {
        tilegemm.barrier block
      }
    }
    gpu.return
  }

  gpu.func @cluster_in_role() attributes {known_block_size = array<i32: 32, 1, 1>} {
    tilegemm.specialize warps = [1] {
      // expected-error @below {{for the cluster cannot be inside a role}}
      tilegemm.barrier cluster
    }
    gpu.return
  }

  gpu.func @negative_count() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{whose value is non-negative}}
    tilegemm.async_wait keep -1
    gpu.return
  }

  // expected-error @below {{cannot have 'tilegemm.config', which is a #tilegemm.config on a gpu.func}}
  gpu.func @config_as_string() attributes {tilegemm.config = "copy=tma"} {
    gpu.return
  }

  // expected-error @below {{copy=tma needs sm_90a or newer, but the target is sm_80}}
  gpu.func @config_illegal() attributes {tilegemm.config = #tilegemm.config<"arch=sm_80 copy=tma">} {
    gpu.return
  }

  gpu.func @too_many_groups() attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @below {{needs at least one group in each role, and at most 7 in all}}
    tilegemm.specialize warps = [1] groups = [8] {
      tilegemm.barrier block
    }
    gpu.return
  }

  gpu.func @no_groups() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must be in a role that has several groups}}
    %group = tilegemm.group_id
    gpu.return
  }

  gpu.func @turn_of_one() attributes {known_block_size = array<i32: 32, 1, 1>} {
    tilegemm.specialize warps = [1] {
      // expected-error @below {{must be in a role that has several groups}}
      tilegemm.take_turn
    }
    gpu.return
  }

  gpu.func @lead_across_warpgroups() attributes {known_block_size = array<i32: 160, 1, 1>} {
    tilegemm.specialize warps = [1, 4] {
    ^bb0:
    }, {
      // expected-error @below {{needs whole warpgroups, but warps 1 to 4 execute it}}
      tilegemm.take_lead
    }
    gpu.return
  }

  gpu.func @lead_of_one_warp() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs whole warpgroups, but warps 0 to 0 execute it}}
    tilegemm.pass_lead
    gpu.return
  }

  gpu.func @too_many_warpgroups() attributes {known_block_size = array<i32: 896, 1, 1>} {
    tilegemm.specialize warps = [28] {
      // expected-error @below {{needs named barriers, which only the block's first 6 warpgroups have}}
      tilegemm.barrier warpgroup
    }
    gpu.return
  }

  gpu.func @turn_outside() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must be in a role that has several groups}}
    tilegemm.pass_turn
    gpu.return
  }
}
