// A Yosys techmap that moves one operand of each adder to the carry cell's pin D, whose wire is 0.24 ns faster.
//
// Yosys puts the operands on A and B, and says on C whether B is subtracted. The first four rows of a table, which
// see only A and B, give the carry if it does not propagate. The operands are then equal, so B alone will do.
module CCU2C #(
    parameter [15:0] INIT0 = 0, INIT1 = 0,
    parameter INJECT1_0 = "YES", INJECT1_1 = "YES",
    parameter _TECHMAP_CONSTMSK_A0_ = 0, _TECHMAP_CONSTMSK_C0_ = 0, _TECHMAP_CONSTVAL_C0_ = 0,
    parameter _TECHMAP_CONSTMSK_A1_ = 0, _TECHMAP_CONSTMSK_C1_ = 0, _TECHMAP_CONSTVAL_C1_ = 0,
    parameter _TECHMAP_CONSTVAL_D0_ = 0, _TECHMAP_CONSTVAL_D1_ = 0
) (
    input CIN, A0, B0, C0, D0, A1, B1, C1, D1,
    output S0, S1, COUT
);
  localparam [15:0] ADDER = 16'h96aa;
  wire _TECHMAP_FAIL_ = {INIT0, INIT1} != {ADDER, ADDER} || !_TECHMAP_CONSTMSK_C0_ || !_TECHMAP_CONSTMSK_C1_
      || _TECHMAP_CONSTVAL_D0_ !== 1'b1 || _TECHMAP_CONSTVAL_D1_ !== 1'b1;

  // The left operand moves, unless it is a constant.
  localparam RIGHT0 = _TECHMAP_CONSTMSK_A0_, RIGHT1 = _TECHMAP_CONSTMSK_A1_;
  function [15:0] rows(input subtracts, input right_moves);
    rows = !subtracts ? 16'h30cc : right_moves ? 16'hc03c : 16'hc033;
  endfunction

  CCU2C #(
      .INIT0(rows(_TECHMAP_CONSTVAL_C0_, RIGHT0)), .INJECT1_0(INJECT1_0),
      .INIT1(rows(_TECHMAP_CONSTVAL_C1_, RIGHT1)), .INJECT1_1(INJECT1_1)
  ) _TECHMAP_REPLACE_ (
      .A0(1'b1), .B0(RIGHT0 ? A0 : B0), .C0(1'b1), .D0(RIGHT0 ? B0 : A0), .S0(S0),
      .A1(1'b1), .B1(RIGHT1 ? A1 : B1), .C1(1'b1), .D1(RIGHT1 ? B1 : A1), .S1(S1),
      .CIN(CIN), .COUT(COUT)
  );
endmodule
