//! The register block against the list of registers.

use phaze_host::Channels;
use phaze_hw::Description;
use phaze_registers::{ADDRESS_BITS, DEFAULT_DECISION, Kind, REGISTERS};
use phaze_sim::device::SimulatedCard;

use crate::trigger::Trigger;

#[test]
fn every_address_behaves_as_the_list_says() {
    let trigger = Trigger::standard();
    let description = Description { is_shard: true, ..trigger.description.clone() };
    let mut card = SimulatedCard::new(&description, &trigger.core).unwrap();
    for address in 0..1 << ADDRESS_BITS {
        let register = REGISTERS.iter().find(|r| (r.address..r.address + r.words).contains(&address));
        let before = card.read_user(4 * address).unwrap();
        let expected = match register.map(|register| register.kind) {
            Some(Kind::Command | Kind::Position | Kind::Port { .. }) => continue,
            Some(Kind::Setting { bits, initial }) => {
                let bits = if register == Some(&DEFAULT_DECISION) { description.layout.decision_bits() } else { bits };
                (initial, u32::MAX >> (32 - bits))
            }
            Some(Kind::Label { standby: true }) => (0, u32::MAX),
            Some(Kind::Status) => (before, before),
            Some(Kind::Label { standby: false } | Kind::Counter) | None => (0, 0),
        };
        card.write_user(4 * address, u32::MAX).unwrap();
        assert_eq!((before, card.read_user(4 * address).unwrap()), expected, "address {address:#x}");
    }
}
