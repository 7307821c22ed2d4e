//! Times the routed paths at block RAM again, with plain grade 8's delays for it.
//!
//! nextpnr's block RAM on the 5G part is three times as fast as on plain grade 8, while its logic is only a fifth
//! faster. The input is the SDF file that nextpnr writes, which has one statement on a line, in picoseconds.

use std::collections::HashMap;

/// Every block-RAM delay in Project Trellis's tables for `speed_8`, over that for `speed_8_5G`.
const SLOWER: f64 = 3.005;
/// The cells that drive 0 and 1 have names that start so.
const CONSTANT: &str = "\\$PACKER_";
const BLOCK_RAM: &str = "\"DP16KD\"";

/// A cell and one of its ports.
type Pin<'a> = (&'a str, &'a str);

/// When a signal settles after the clock's edge.
#[derive(Clone, Copy, Default)]
struct Arrival {
    latest: f64,
    /// Over the paths that start at a block RAM, if any does.
    from_ram: Option<f64>,
}

/// A delay into a pin.
#[derive(Clone, Copy)]
struct Arc<'a> {
    from: Pin<'a>,
    delay: f64,
    in_ram: bool,
}

#[derive(Default)]
struct Timing<'a> {
    arcs: HashMap<Pin<'a>, Vec<Arc<'a>>>,
    /// The set-up time of each register's input.
    setups: Vec<Arc<'a>>,
    known: HashMap<Pin<'a>, Arrival>,
}

/// The greatest value in a triple such as `(257:283:309)`.
fn greatest(triple: &str) -> Option<f64> {
    triple.trim_end_matches(')').rsplit(':').next()?.parse().ok()
}

impl<'a> Timing<'a> {
    fn read(sdf: &'a str) -> Self {
        let (mut timing, mut cell, mut in_ram) = (Self::default(), "", false);
        for line in sdf.lines() {
            let words: Vec<&str> = line.split_whitespace().map(|word| word.trim_end_matches(')')).collect();
            let scale = if in_ram { SLOWER } else { 1.0 };
            let slower = |rise, fall| Some(greatest(rise)?.max(greatest(fall)?));
            match words[..] {
                ["(CELLTYPE", kind] => in_ram = kind == BLOCK_RAM,
                ["(INSTANCE", name] => cell = name,
                ["(IOPATH", from, to, rise, fall] => {
                    let arc = slower(rise, fall).map(|delay| Arc { from: (cell, from), delay: scale * delay, in_ram });
                    timing.arcs.entry((cell, to)).or_default().extend(arc);
                }
                ["(INTERCONNECT", from, to, rise, fall] => {
                    // A path starts at a clock pin, whatever drives that, and never at a constant.
                    let to = to.rsplit_once('/').filter(|(_, port)| !port.starts_with("CLK") && *port != "WCK");
                    let to = to.filter(|_| !from.starts_with(CONSTANT));
                    if let (Some(from), Some(to), Some(delay)) = (from.rsplit_once('/'), to, slower(rise, fall)) {
                        timing.arcs.entry(to).or_default().push(Arc { from, delay, in_ram: false });
                    }
                }
                ["(SETUPHOLD", _, port, _, _, setup, _] => {
                    timing.setups.extend(greatest(setup).map(|delay| Arc {
                        from: (cell, port),
                        delay: scale * delay,
                        in_ram,
                    }));
                }
                _ => {}
            }
        }
        timing
    }

    fn after(&mut self, Arc { from, delay, in_ram }: Arc<'a>) -> Arrival {
        let Arrival { latest, from_ram } = self.arrival(from);
        Arrival {
            latest: latest + delay,
            from_ram: if in_ram { Some(latest) } else { from_ram }.map(|time| time + delay),
        }
    }

    fn arrival(&mut self, pin: Pin<'a>) -> Arrival {
        // Each pin's arcs are taken once, so even a loop ends.
        for arc in self.arcs.remove(&pin).unwrap_or_default() {
            let (new, old) = (self.after(arc), self.known.entry(pin).or_default());
            old.latest = old.latest.max(new.latest);
            old.from_ram = old.from_ram.into_iter().chain(new.from_ram).reduce(f64::max);
        }
        self.known.get(&pin).copied().unwrap_or_default()
    }
}

/// The longest path that starts or ends at a block RAM, if there is one. The other paths stay as they are.
pub fn longest_path_ps(sdf: &str) -> Option<f64> {
    let mut timing = Timing::read(sdf);
    std::mem::take(&mut timing.setups).into_iter().filter_map(|setup| timing.after(setup).from_ram).reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use super::{SLOWER, longest_path_ps};

    /// A register addresses a block RAM through a wire of `wire` ps, and both feed a look-up table and a register.
    fn sdf(wire: u32) -> String {
        format!(
            r#"(CELLTYPE "top")
               (INSTANCE )
               (INTERCONNECT pll/CLKOS ram\[0\]/CLKA (900:900:900) (900:900:900))
               (INTERCONNECT reg/Q ram\[0\]/ADA1 (1:1:{wire}) (1:1:{wire}))
               (INTERCONNECT \$PACKER_GND/F ram\[0\]/ADA1 (1:1:9000) (1:1:9000))
               (INTERCONNECT reg/Q lut/A (1:1:9000) (1:1:9000))
               (INTERCONNECT ram\[0\]/DOA0 lut/B (1:1:500) (1:1:400))
               (INTERCONNECT lut/F reg/DI (1:1:100) (1:1:100))
               (CELLTYPE "DP16KD")
               (INSTANCE ram\[0\])
               (IOPATH CLKA DOA0 (1356:1360:1364) (1356:1360:1364))
               (SETUPHOLD (posedge ADA1) (posedge CLKA) (60:60:60) (9:9:9))
               (CELLTYPE "TRELLIS_COMB")
               (INSTANCE lut)
               (IOPATH A F (1:1:150) (1:1:150))
               (IOPATH B F (1:1:140) (1:1:140))
               (CELLTYPE "TRELLIS_FF")
               (INSTANCE reg)
               (IOPATH CLK Q (257:283:309) (257:283:309))
               (SETUPHOLD (posedge DI) (posedge CLK) (0:0:10) (153:167:181))"#
        )
    }

    #[test]
    fn only_block_ram_is_slowed_on_paths_from_it_and_to_it() {
        let close = |wire, expected: f64| (longest_path_ps(&sdf(wire)).unwrap() - expected).abs() < 1e-6;
        assert!(close(1000, 1364.0 * SLOWER + 500.0 + 140.0 + 100.0 + 10.0));
        assert!(close(6000, 309.0 + 6000.0 + 60.0 * SLOWER));
        assert_eq!(longest_path_ps(&sdf(1000).replace("DP16KD", "OTHER")), None);
    }
}
