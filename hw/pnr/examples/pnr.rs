//! Places and routes any packed netlist: `pnr chipdb-85k.bin 5g|8 SEED <packed.json >routed.json`.
//!
//! The result is for timing. A bitstream also needs the design's [`phaze_pnr::Ties`].

use std::{env, error::Error, fs, io};

use itertools::Itertools;
use phaze_pnr::{Chip, Grade, Packed};

const USAGE: &str = "usage: pnr chipdb-85k.bin 5g|8 SEED <packed.json >routed.json";

fn main() -> Result<(), Box<dyn Error>> {
    let (database, grade, seed) = env::args().skip(1).collect_tuple().ok_or(USAGE)?;
    let grade = match &*grade {
        "5g" => Grade::FiveG,
        "8" => Grade::Eight,
        _ => return Err(USAGE.into()),
    };
    let mut netlist: Packed = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let longest = netlist.place_and_route(&Chip::read(&fs::read(database)?, grade)?, seed.parse()?)?.longest_ns;
    eprintln!("The longest path takes {longest:.2} ns");
    Ok(serde_json::to_writer(io::BufWriter::new(io::stdout()), &netlist)?)
}
