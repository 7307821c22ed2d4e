//! The VHDL and the shells that a build writes, and two cores in one design.

use phaze_flow::{
    Contents, Firmware, Quiet, Source, Trigger,
    output::{Folder, Kind},
};
use phaze_sim::{Design, Instance, Pin, Pins};

use crate::{Desk, emulator::shell};

/// The direction, width and name of each port of the module in `verilog`.
fn ports(verilog: &str) -> Vec<(&'static str, usize, String)> {
    let port = |line: &str| {
        let (direction, rest) = line.trim().trim_end_matches(',').split_once(" wire ")?;
        let direction = ["input", "output"].into_iter().find(|known| *known == direction.trim())?;
        let (range, name) = rest.split_once(":0] ").unwrap_or(("[0", rest));
        let top = range[1..].split('-').map(|term| term.parse::<usize>().unwrap()).reduce(|a, b| a - b)?;
        Some((direction, top + 1, name.into()))
    };
    verilog.lines().filter_map(port).collect()
}

#[test]
fn only_the_core_ends_in_v_and_both_shells_pass_the_lint_with_it() {
    let desk = Desk::new();
    shell(&desk, "verilator --lint-only -Wall $(find trigger -name '*.v')");
    for top in ["toy_shell", "toy_ipbus"] {
        shell(&desk, &format!("verilator --lint-only -Wall --top-module {top} trigger/rtl/*.v trigger/shell/*.sv"));
    }
    assert!(desk.read("trigger/shell/toy_ipbus.xml").contains("map_data"));
    shell(&desk, "cc -fsyntax-only -Wall -Werror trigger/shell/phaze_registers.h");
}

/// GHDL reads no Verilog, so each module is stood in for by an entity with the ports in its text. GHDL
/// then checks their names, directions and widths as it binds the component.
#[test]
#[ignore = "needs GHDL"]
fn the_vhdl_has_the_ports_latency_and_formats_of_the_verilog() {
    let desk = Desk::new();
    shell(
        &desk,
        "ghdl -a --std=93 --warn-error trigger/vhdl/*.vhd && ghdl -a --std=08 --warn-error trigger/vhdl/*.vhd",
    );
    let bind = |module: &str, wrapper: &str, ports: &[(&str, usize, String)]| {
        let port = |(direction, bits, name): &(&str, usize, String)| {
            let vector = if *bits > 1 { format!("_vector({} downto 0)", bits - 1) } else { String::new() };
            format!("{name} : {} std_logic{vector}", direction.trim_end_matches("put"))
        };
        let ports = ports.iter().map(port).collect::<Vec<_>>().join(";\n");
        let entity = format!("entity {module} is port ({ports}); end;\narchitecture empty of {module} is begin end;");
        desk.write("stand_in.vhd", format!("library ieee; use ieee.std_logic_1164.all;\n{entity}\n"));
        let script = format!("ghdl -a stand_in.vhd trigger/vhdl/*.vhd && ghdl -r --warn-error {wrapper} && echo bound");
        shell(&desk, &format!("({script}) || true")) == "bound\n"
    };
    for (file, module, wrapper) in
        [("rtl/toy_core.v", "toy_core", "toy_wrapper"), ("shell/toy_ipbus.sv", "toy_ipbus", "toy_wrapper_ipbus")]
    {
        let mut ports = ports(&desk.read(&format!("trigger/{file}")));
        assert_eq!(desk.read(&format!("trigger/vhdl/{wrapper}.vhd")).matches(" => ").count(), ports.len());
        assert!(bind(module, wrapper, &ports), "{wrapper}");
        ports.iter_mut().find(|port| port.2 == "in_tag").unwrap().1 += 1;
        assert!(!bind(module, wrapper, &ports), "a wrong width must not bind");
    }

    let (latency, trigger) =
        (&desk.json("sim trigger")["latency_cycles"], Trigger::open(&desk.path("trigger")).unwrap());
    let last = trigger.manifest.features[7].format;
    let (bits, steps) = (last.range.bits(), 1.0 / last.step);
    let claims = format!(
        "LATENCY = {latency} and IPBUS_LATENCY = {latency} + 1 and FORMATS(7).low = EVENT_BITS - {bits} \
         and FORMATS(7).is_signed and abs(FORMATS(7).step * {steps:.1} - 1.0) < 1.0e-12"
    );
    let body = format!("architecture run of check is begin assert {claims} severity failure; end;");
    desk.write("check.vhd", format!("use work.toy_pkg.all;\nentity check is end;\n{body}\n"));
    shell(&desk, "ghdl -a check.vhd && ghdl -r check");
}

/// One of two cores in a design. Their ports start with their names, and they share the clock.
struct Half<'a>(&'a mut Instance, &'a str);

impl Half<'_> {
    fn port(&self, name: &str) -> phaze_sim::Port {
        self.0.port(&format!("{}_{name}", self.1))
    }
}

impl Pins for Half<'_> {
    fn drive(&mut self, pin: Pin, value: &[u8]) {
        self.0.bytes_mut(self.port(pin.name())).iter_mut().zip(value).for_each(|(byte, new)| *byte = *new);
    }

    fn sense(&self, pin: Pin, value: &mut [u8]) {
        value.iter_mut().zip(self.0.bytes(self.port(pin.name()))).for_each(|(byte, new)| *byte = *new);
    }

    fn settle(&mut self) {
        self.0.set(self.0.port("clk"), 0);
        self.0.eval();
    }

    fn clock(&mut self, reset: bool) {
        self.0.set(self.port("rst"), reset.into());
        self.0.set(self.0.port("clk"), 1);
        self.0.eval();
    }
}

#[test]
fn two_cores_in_one_design_each_give_their_own_answers() {
    let desk = Desk::new();
    let toy = Trigger::open(&desk.path("trigger")).unwrap();
    let (mut contents, folder) =
        (Contents::of(&toy).unwrap(), Folder::new(&desk.path("other"), Kind::Trigger).unwrap());
    let rng = &mut phaze_net::random::seeded(1);
    contents.early_exit =
        phaze_net::EarlyExit::exact(phaze_net::random::chain(rng, &contents.features, &[4, 3], 4, false), 0);
    contents.config.name = "other".into();
    let other = Firmware::generate(&contents).unwrap().0.trigger(&contents, Vec::new()).unwrap();
    let other = phaze_flow::save(&other, folder, |_| Ok(())).unwrap();

    let (mut declarations, mut body, mut names, mut sources) =
        (String::new(), String::new(), vec!["clk".into()], vec![]);
    for trigger in [&toy, &other] {
        let (name, top) = (&trigger.manifest.config.name, trigger.top());
        body += &format!("{top} {name} (.clk(clk)");
        let verilog = std::fs::read_to_string(trigger.folder().unwrap().join(format!("rtl/{top}.v"))).unwrap();
        for (direction, bits, port) in ports(&verilog).into_iter().filter(|port| port.2 != "clk") {
            declarations += &format!(",\n{direction} wire [{}:0] {name}_{port}", bits - 1);
            body += &format!(", .{port}({name}_{port})");
            names.push(format!("{name}_{port}"));
        }
        body += ");\n";
        sources.extend(trigger.verilog().unwrap());
    }
    sources.push(("pair.v".into(), format!("module pair (input wire clk{declarations});\n{body}endmodule\n")));
    let mut pair = Design { top: "pair".into(), sources, ports: names }.instantiate(None).unwrap();
    let events =
        phaze_flow::read_events(&Source::new([desk.path("test.csv")]), &toy.manifest.features, &Quiet).unwrap().events;
    let mut agrees = |core: &str, golden: &Trigger| {
        phaze_sim::compare(&mut Half(&mut pair, core), &golden.golden(), 12, &events, &|_| ()).unwrap().passed()
    };
    assert!(agrees("toy", &toy) && agrees("other", &other) && agrees("toy", &toy) && !agrees("other", &toy));
}
