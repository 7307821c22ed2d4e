// Stands in for the ECP5's PLL in simulation: both outputs follow the input.
// verilator lint_off UNUSED
module EHXPLLL #(
    parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "CLKOP",
    parameter CLKOP_ENABLE = "ENABLED", CLKOP_DIV = 1, CLKOP_CPHASE = 0,
    parameter CLKOS_ENABLE = "ENABLED", CLKOS_DIV = 1, CLKOS_CPHASE = 0
) (
    input wire CLKI, CLKFB, RST, STDBY,
    output wire CLKOP, CLKOS, LOCK
);
  assign {CLKOP, CLKOS, LOCK} = {CLKI, CLKI, 1'b1};
endmodule
// verilator lint_on UNUSED
