//! The shell and the board under Verilator, as devices that the host driver can open.
