// Block RAM with one write port and one registered read port. A word that is read in the cycle
// that writes it is undefined.
module second_ram #(
    parameter WIDTH = 32,
    parameter ADDRESS_BITS = 9,
    // Unless this is zero, so many words start as PRESET, lowest first, and the rest as zero.
    parameter PRESET_WORDS = 0,
    parameter [(PRESET_WORDS > 0 ? PRESET_WORDS : 1)*WIDTH-1:0] PRESET = 0
) (
    input wire clk,
    input wire write,
    input wire [ADDRESS_BITS-1:0] write_address,
    input wire [WIDTH-1:0] write_data,
    input wire read,
    input wire [ADDRESS_BITS-1:0] read_address,
    output reg [WIDTH-1:0] read_data
);
  (* ram_style = "block", no_rw_check *)
  reg [WIDTH-1:0] words[0:(1<<ADDRESS_BITS)-1];

  integer i;
  initial
    if (PRESET_WORDS > 0) begin
      for (i = 0; i < PRESET_WORDS; i = i + 1) words[i] = PRESET[i*WIDTH+:WIDTH];
      for (i = PRESET_WORDS; i < 1 << ADDRESS_BITS; i = i + 1) words[i] = 0;
    end

  always @(posedge clk) begin
    if (write) words[write_address] <= write_data;
    if (read) read_data <= words[read_address];
  end
endmodule
