// The register block, generated from the register description.
//
// An access starts with a pulse on bus_request, holds bus_write, bus_address and bus_write_data,
// and ends with a pulse on bus_done, when bus_read_data is valid. It lasts until `busy` has been
// low for eight cycles, so any value that follows bus_address within six needs no handshake.
module phaze_registers #(
    @PARAMETERS@
) (
    input wire clk,
    input wire bus_request,
    input wire bus_write,
    input wire [7:0] bus_address,
    // verilator lint_off UNUSEDSIGNAL
    input wire [31:0] bus_write_data,
    // verilator lint_on UNUSEDSIGNAL
    output reg bus_done = 1'b0,
    output reg [31:0] bus_read_data,
    output reg bus_active = 1'b0,
    input wire busy,
    @PORTS@
);
  assign counts = {
    @COUNTS@
  };

  reg writing = 1'b0;
  reg [2:0] waited = 3'd0;
  wire finishing = &waited && !busy;

  always @(posedge clk) begin
    writing <= bus_request && bus_write;
    bus_active <= bus_request || (bus_active && !finishing);
    waited <= bus_active && !busy ? waited + 3'd1 : 3'd0;
    bus_done <= finishing;
  end

  @SELECTS@

  always @(posedge clk) begin
    @UPDATES@
    bus_read_data <= @READS@;
  end
endmodule
