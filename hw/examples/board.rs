//! Writes a board's files for a core of 256-bit events, without the core: `board BOARD MHZ FOLDER`.

use std::{env, error::Error, fs, path::Path};

use phaze_hw::{Board, Description};
use phaze_map::Layout;
use phaze_net::Digest;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, board, clock_mhz, folder] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: board BOARD MHZ FOLDER".into());
    };
    let description = Description::new("jets", 256, Layout::new(5, 4096, 2)?, 5, Digest::of("example", &0));
    let project = board.parse::<Board>()?.project(&Description { clock_mhz: clock_mhz.parse()?, ..description })?;
    fs::create_dir_all(folder)?;
    for (name, text) in project.sources.iter().chain(&project.support) {
        fs::write(Path::new(folder).join(name), text)?;
    }
    println!("{} at {} MHz", project.top, project.clock_mhz);
    Ok(())
}
