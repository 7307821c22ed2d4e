// Block RAM with one write port and one registered read port. A word that is read in the cycle
// that writes it is undefined.
module first_ram #(
    parameter WIDTH = 32,
    parameter ADDRESS_BITS = 9,
    parameter CLEARED = 0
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
  initial if (CLEARED) for (i = 0; i < 1 << ADDRESS_BITS; i = i + 1) words[i] = 0;

  always @(posedge clk) begin
    if (write) words[write_address] <= write_data;
    if (read) read_data <= words[read_address];
  end
endmodule
