// Models of the ECP5 cells that Yosys maps a core to, so that its netlist can be simulated.
// Block RAM is modelled as a core uses it: one clock and no output register. The ports that are used are equally
// wide. Only a table has words of 36 bits, which port B reads through the outputs of both.

module LUT4 #(parameter [15:0] INIT = 0) (input A, B, C, D, output Z);
  assign Z = INIT[{D, C, B, A}];
endmodule

module PFUMX (input ALUT, BLUT, C0, output Z);
  assign Z = C0 ? ALUT : BLUT;
endmodule

module L6MUX21 (input D0, D1, SD, output Z);
  assign Z = SD ? D1 : D0;
endmodule

// Two bits of a carry chain. Each LUT says whether the carry propagates, and its first four rows
// what the carry is otherwise.
module CCU2C #(parameter [15:0] INIT0 = 0, INIT1 = 0, parameter INJECT1_0 = "YES", INJECT1_1 = "YES") (
    input CIN, A0, B0, C0, D0, A1, B1, C1, D1,
    output S0, S1, COUT
);
  wire pass0 = INIT0[{D0, C0, B0, A0}], pass1 = INIT1[{D1, C1, B1, A1}];
  wire carry = pass0 ? CIN : INJECT1_0 != "YES" && INIT0[{2'b00, B0, A0}];
  assign S0 = pass0 ^ (CIN && INJECT1_0 != "YES");
  assign S1 = pass1 ^ (carry && INJECT1_1 != "YES");
  assign COUT = pass1 ? carry : INJECT1_1 != "YES" && INIT1[{2'b00, B1, A1}];
endmodule

module TRELLIS_FF #(
    parameter GSR = "ENABLED", CEMUX = "1", CLKMUX = "CLK", LSRMUX = "LSR", SRMODE = "LSR_OVER_CE",
    REGSET = "RESET", LSRMODE = "LSR"
) (
    input CLK, LSR, CE, DI, M,
    output reg Q
);
  initial Q = REGSET == "SET";
  always @(posedge CLK)
    if (LSR ^ (LSRMUX == "INV")) Q <= REGSET == "SET";
    else if (CEMUX == "CE" ? CE : CEMUX == "INV" ? !CE : 1'b1) Q <= DI;
endmodule

`define PINS14(p) p``13, p``12, p``11, p``10, p``9, p``8, p``7, p``6, p``5, p``4, p``3, p``2, p``1, p``0
`define PINS18(p) p``17, p``16, p``15, p``14, `PINS14(p)
`define INIT4(n, a, b, c, d) INITVAL_``n``a = 0, INITVAL_``n``b = 0, INITVAL_``n``c = 0, INITVAL_``n``d = 0
`define ROWS4(n, a, b, c, d) 320'(INITVAL_``n``d), 320'(INITVAL_``n``c), 320'(INITVAL_``n``b), 320'(INITVAL_``n``a)
`define ROWS16(n) `ROWS4(n, C, D, E, F), `ROWS4(n, 8, 9, A, B), `ROWS4(n, 4, 5, 6, 7), `ROWS4(n, 0, 1, 2, 3)
`define INIT16(n) `INIT4(n, 0, 1, 2, 3), `INIT4(n, 4, 5, 6, 7), `INIT4(n, 8, 9, A, B), `INIT4(n, C, D, E, F)

module DP16KD #(
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG",
    WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL", CSDECODE_A = "0b000", CSDECODE_B = "0b000",
    CLKAMUX = "CLKA", CLKBMUX = "CLKB", RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "AUTO",
    `INIT16(0), `INIT16(1), `INIT16(2), `INIT16(3)
) (
    input CLKA, CEA, OCEA, WEA, RSTA, CSA2, CSA1, CSA0, `PINS14(ADA), `PINS18(DIA),
    input CLKB, CEB, OCEB, WEB, RSTB, CSB2, CSB1, CSB0, `PINS14(ADB), `PINS18(DIB),
    output `PINS18(DOA), `PINS18(DOB)
);
  // Wider words leave out low address bits. At 18 bits, the lowest two enable each half.
  localparam NARROWER = DATA_WIDTH_A < DATA_WIDTH_B ? DATA_WIDTH_A : DATA_WIDTH_B;
  localparam WIDTH = NARROWER == 36 ? 18 : NARROWER, SKIPPED = $clog2(WIDTH + 1) - 1;
  localparam [17:0] USED = ~(18'h3ffff << WIDTH);
  reg [17:0] words[0:16383];
  reg [17:0] out_a, out_b;
  wire [13:0] pins_a = {`PINS14(ADA)}, pins_b = {`PINS14(ADB)};
  wire [13:0] a = pins_a >> SKIPPED, b = pins_b >> SKIPPED;
  wire [17:0] mask_a = DATA_WIDTH_A == 18 ? {{9{ADA1}}, {9{ADA0}}} : USED;
  wire [17:0] mask_b = DATA_WIDTH_B == 18 ? {{9{ADB1}}, {9{ADB0}}} : USED;
  assign {`PINS18(DOA)} = out_a;
  assign {`PINS18(DOB)} = out_b;

  // Each 20 bits of the contents hold two bytes of nine bits. Narrower words leave the ninth bits out.
  reg [64*320-1:0] contents = {`ROWS16(3), `ROWS16(2), `ROWS16(1), `ROWS16(0)};
  integer first;
  initial
    for (first = 0; first < 16384; first = first + (1 << SKIPPED))
      words[first>>SKIPPED] = contents[first/16*20+first%16/8*9+first%8+:18] & USED;

  // The clock of a port that is not used is tied low.
  wire clock = CLKA | CLKB;
  always @(posedge clock) if (DATA_WIDTH_B == 36) begin
    if (CEB) {out_b, out_a} <= RSTB ? 36'b0 : {words[b|1], words[b&~1]};
  end else begin
    if (CEA && WEA) words[a] <= words[a] & ~mask_a | {`PINS18(DIA)} & mask_a;
    else if (CEA) out_a <= RSTA ? 18'b0 : words[a];
    if (CEB && WEB) words[b] <= words[b] & ~mask_b | {`PINS18(DIB)} & mask_b;
    else if (CEB) out_b <= RSTB ? 18'b0 : words[b];
  end
endmodule
