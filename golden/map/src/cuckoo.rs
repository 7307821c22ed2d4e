//! Places keys in slots, by breadth-first eviction. The result depends on the keys alone.

use crate::{Fingerprint, Layout};

/// For each slot, the index of the key in it.
pub(crate) type Placement = Vec<Option<u32>>;

/// A slot that the search reached, and the step whose key would move into it.
struct Step {
    slot: usize,
    from: Option<usize>,
}

/// Places every key in a bank whose bit is clear in its entry of `banned`. The search for a free
/// slot is complete, so this fails only if no placement exists.
pub(crate) fn place(layout: Layout, keys: &[Fingerprint], banned: &[u8]) -> Option<Placement> {
    let choices = |key: u32| {
        let banks = (0..layout.banks()).filter(move |bank| (banned[key as usize] >> bank) & 1 == 0);
        let words = banks.map(move |bank| layout.word_index(keys[key as usize], bank));
        words.flat_map(move |word| word * layout.slots_per_word()..(word + 1) * layout.slots_per_word())
    };
    let mut slots: Placement = vec![None; layout.slots()];
    let mut visited_for = vec![u32::MAX; layout.slots()];
    let mut steps: Vec<Step> = Vec::new();
    for key in 0..keys.len() as u32 {
        steps.clear();
        let (mut moving, mut from) = (key, None);
        let mut free = loop {
            if let Some(slot) = choices(moving).find(|&slot| slots[slot].is_none()) {
                break slot;
            }
            let unseen = choices(moving).filter(|&slot| std::mem::replace(&mut visited_for[slot], key) != key);
            steps.extend(unseen.map(|slot| Step { slot, from }));
            let next = from.map_or(0, |step| step + 1);
            (moving, from) = (slots[steps.get(next)?.slot]?, Some(next));
        };
        while let Some(step) = from.map(|index| &steps[index]) {
            slots[free] = slots[step.slot];
            (free, from) = (step.slot, step.from);
        }
        slots[free] = Some(key);
    }
    Some(slots)
}
