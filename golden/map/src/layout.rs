//! Where each bit of the map lies. Every back end takes this from here.
//!
//! A look-up reads one word from each bank, and a word holds one or two slots. From its lowest bit, a slot is the
//! tag, a bit that marks it as used, the decision and the scores. A word is one SECDED codeword over its slots or, where that
//! needs no more block RAM, one codeword for each.
//!
//! A cuckoo map has four banks and two slots to a word. A direct map has a slot for every code, so it needs only
//! one bank, one slot to a word, and no tag.
//!
//! In a direct map, a slot that is not used holds the fallback. A cuckoo map has further words for it after its banks,
//! one for each cell. Each looks like any other word, with the fallback in its first slot, which is not used.

use serde::{Deserialize, Serialize};

use crate::{Decision, Entry, Error, Fingerprint, MAX_DECISION_BITS, Scheme, Scores, Secded};

/// The banks of a cuckoo map.
const BANKS: usize = 4;
/// The slots in one of its words.
pub(crate) const SLOTS_PER_WORD: usize = 2;
/// The width of its tags. An absent key meets eight slots, so it hits one at most 8 / 2^23 < 1e-6 of the time.
const TAG_BITS: u32 = 23;
/// The largest capacity of one table.
pub const MAX_SLOTS: usize = 1 << 24;
/// The longest code that addresses a map directly. A deeper block RAM is slower than a cuckoo map.
pub const MAX_DIRECT_BITS: usize = 15;
/// The most bits of a decision and its scores together, which is the room in a result record.
const MAX_ENTRY_BITS: u32 = 56;
/// The widths that a score can have.
const SCORE_BITS: std::ops::RangeInclusive<u32> = 8..=16;
/// The most scores.
pub const MAX_SCORES: usize = ((MAX_ENTRY_BITS - 1) / *SCORE_BITS.start()) as usize;
/// Block RAM is as wide as a multiple of this.
const RAM_WIDTH: u32 = 18;

/// The shape of a table. It fixes the hardware; the entries do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Layout {
    decision_bits: u32,
    slots: usize,
    copies: usize,
    scheme: Scheme,
    scores: u32,
    score_bits: u32,
    fallback_bits: u32,
}

#[derive(Deserialize)]
struct Unchecked {
    decision_bits: u32,
    slots: usize,
    copies: usize,
    #[serde(default)]
    scheme: Scheme,
    #[serde(default)]
    scores: u32,
    #[serde(default)]
    score_bits: u32,
    #[serde(default)]
    fallback_bits: u32,
}

impl TryFrom<Unchecked> for Layout {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        let plain = Self::new(parts.decision_bits, parts.slots, parts.copies)?.with(parts.scheme);
        plain.with_scores(parts.scores, parts.score_bits)?.with_fallback(parts.fallback_bits)
    }
}

impl Layout {
    /// A Goldilocks table of at least `slots` slots, rounded up to a power of two, held in one or two `copies`.
    /// It has no scores and no fallback.
    pub fn new(decision_bits: u32, slots: usize, copies: usize) -> Result<Self, Error> {
        let problem = if !(1..=MAX_DECISION_BITS).contains(&(decision_bits as usize)) {
            format!("a decision has {decision_bits} bits; expected 1 to {MAX_DECISION_BITS}")
        } else if slots > MAX_SLOTS {
            format!("the map has {slots} slots; the limit is {MAX_SLOTS} on one device")
        } else if !(1..=2).contains(&copies) {
            format!("the map has {copies} copies; expected 1 or 2")
        } else {
            return Ok(Self {
                decision_bits,
                slots: slots.max(2 * BANKS * SLOTS_PER_WORD).next_power_of_two(),
                copies,
                scheme: Scheme::Goldilocks,
                scores: 0,
                score_bits: 0,
                fallback_bits: 0,
            });
        };
        Err(Error::Invalid(problem))
    }

    /// The same capacity under another `scheme`.
    pub fn with(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// The same with at least so many `slots`.
    pub fn with_slots(self, slots: usize) -> Result<Self, Error> {
        Ok(Self { slots: Self::new(self.decision_bits, slots, self.copies)?.slots, ..self })
    }

    /// The same with so many `scores` beside each decision, each of so many `bits`.
    pub fn with_scores(self, scores: u32, bits: u32) -> Result<Self, Error> {
        let total = scores.saturating_mul(bits).saturating_add(self.decision_bits);
        let problem = if scores > 0 && !SCORE_BITS.contains(&bits) {
            format!("a score has {bits} bits; expected {} to {}", SCORE_BITS.start(), SCORE_BITS.end())
        } else if total > MAX_ENTRY_BITS {
            format!("a decision and its {scores} scores take {total} bits; the limit is {MAX_ENTRY_BITS}")
        } else {
            return Ok(Self { scores, score_bits: if scores > 0 { bits } else { 0 }, ..self });
        };
        Err(Error::Invalid(problem))
    }

    /// The same with a fallback for [`crate::Cells`] of so many `bits`, or with none if that is zero.
    pub fn with_fallback(self, bits: u32) -> Result<Self, Error> {
        if bits as usize > MAX_DIRECT_BITS {
            return Err(Error::Invalid(format!(
                "the fallback's address has {bits} bits; the limit is {MAX_DIRECT_BITS}"
            )));
        }
        Ok(Self { fallback_bits: bits, ..self })
    }

    /// Whether the first release could have made it.
    pub fn is_of_format_1(self) -> bool {
        (self.scheme, self.scores, self.fallback_bits) == (Scheme::Goldilocks, 0, 0)
    }

    /// How a code finds its slot.
    pub fn scheme(self) -> Scheme {
        self.scheme
    }

    /// Checks that the table can hold codes of `code_bits`: a direct one needs a slot for each.
    pub fn check(self, code_bits: usize) -> Result<(), Error> {
        if self.scheme == Scheme::Direct && code_bits > self.address_bits() as usize {
            return Err(Error::Invalid(format!("a code of {code_bits} bits cannot address {} slots", self.slots)));
        }
        Ok(())
    }

    /// The banks that a look-up reads in parallel.
    pub fn banks(self) -> usize {
        if self.scheme == Scheme::Direct { 1 } else { BANKS }
    }

    /// The slots in one word. Two that have many scores would make it too wide.
    pub fn slots_per_word(self) -> usize {
        if self.scheme == Scheme::Direct || self.entry_bits() as usize > MAX_DECISION_BITS { 1 } else { SLOTS_PER_WORD }
    }

    /// The width of a tag.
    pub fn tag_bits(self) -> u32 {
        if self.scheme == Scheme::Direct { 0 } else { TAG_BITS }
    }

    /// The width of a decision.
    pub fn decision_bits(self) -> u32 {
        self.decision_bits
    }

    /// The number of scores.
    pub fn scores(self) -> u32 {
        self.scores
    }

    /// The width of each; zero if there are none.
    pub fn score_bits(self) -> u32 {
        self.score_bits
    }

    /// The name of each, as a column or a field: `score`, `score_1` and so on.
    pub fn score_names(self) -> impl Iterator<Item = String> {
        (0..self.scores).map(|index| if index == 0 { "score".into() } else { format!("score_{index}") })
    }

    /// Each of these `scores`.
    pub fn split(self, scores: Scores) -> impl Iterator<Item = u16> {
        (0..self.scores).map(move |index| ((scores.0 >> (index * self.score_bits)) % (1 << self.score_bits)) as u16)
    }

    /// The width of a decision with its scores.
    pub fn entry_bits(self) -> u32 {
        self.decision_bits + self.scores * self.score_bits
    }

    /// Whether a miss carries a decision.
    pub fn has_fallback(self) -> bool {
        self.fallback_bits > 0
    }

    /// The most bits of a code that tell its fallback; zero if there is none.
    pub fn fallback_bits(self) -> u32 {
        self.fallback_bits
    }

    /// The words that hold nothing but the fallback.
    pub fn fallback_words(self) -> usize {
        if self.has_fallback() && self.scheme != Scheme::Direct { 1 << self.fallback_bits } else { 0 }
    }

    /// The one of those for `cell`, if there are any. The lowest bits of its index are the cell's number.
    pub fn fallback_index(self, cell: usize) -> Option<usize> {
        Some(self.bank_words() + cell.wrapping_sub(self.bank_words()).checked_rem(self.fallback_words())?)
    }

    /// The capacity of one copy.
    pub fn slots(self) -> usize {
        self.slots
    }

    /// How many copies the hardware holds: two if one can be loaded while the other answers.
    pub fn copies(self) -> usize {
        self.copies
    }

    /// The words in one bank of one copy.
    pub fn depth(self) -> usize {
        self.bank_words() / self.banks()
    }

    /// The words in all banks of one copy. Word `bank * depth + address` lies at `address` in `bank`.
    pub fn bank_words(self) -> usize {
        self.slots / self.slots_per_word()
    }

    /// The words in one copy, the fallback's included.
    pub fn words(self) -> usize {
        self.bank_words() + self.fallback_words()
    }

    /// The width of a word's index.
    pub fn index_bits(self) -> u32 {
        self.words().next_power_of_two().ilog2()
    }

    /// The width of an address within a bank.
    pub fn address_bits(self) -> u32 {
        self.depth().ilog2()
    }

    /// The width of a slot.
    pub fn slot_bits(self) -> u32 {
        self.tag_bits() + 1 + self.entry_bits()
    }

    /// The codewords in a word, lowest first: one per slot if that is free, since it decodes faster.
    pub fn codewords(self) -> u32 {
        let slots = self.slots_per_word() as u32;
        let apart = slots * Secded::new(self.slot_bits()).bits();
        let together = Secded::new(slots * self.slot_bits()).bits();
        if apart <= together.next_multiple_of(RAM_WIDTH) { slots } else { 1 }
    }

    /// The code of each codeword.
    pub fn secded(self) -> Secded {
        Secded::new(self.slots_per_word() as u32 * self.slot_bits() / self.codewords())
    }

    /// The width of a word, check bits included; at most 120.
    pub fn word_bits(self) -> u32 {
        self.codewords() * self.secded().bits()
    }

    /// How far the fingerprint is rotated right for `bank`. The address is then its lowest bits, and
    /// the tag the bits above them.
    pub fn rotation(bank: usize) -> u32 {
        (64 / BANKS * bank) as u32
    }

    /// The word that `bank` may hold `key` in, counted over the whole copy.
    pub fn word_index(self, key: Fingerprint, bank: usize) -> usize {
        bank * self.depth() + (key.0.rotate_right(Self::rotation(bank)) as usize & (self.depth() - 1))
    }

    /// The lowest bits of a slot that holds `key` in `bank`: its tag, and the used bit.
    pub fn marked_tag(self, key: Fingerprint, bank: usize) -> u64 {
        let tag = key.0.rotate_right(Self::rotation(bank)) >> self.address_bits();
        (tag & ((1 << self.tag_bits()) - 1)) | (1 << self.tag_bits())
    }

    /// The slot that holds `entry` above this `marked_tag`, unless it is too wide.
    pub fn slot(self, marked_tag: u64, Entry { decision, scores }: Entry) -> Option<u128> {
        let bits = u128::from(decision.0) | (u128::from(scores.0) << self.decision_bits);
        let fits = u64::from(decision.0) >> self.decision_bits == 0 && bits >> self.entry_bits() == 0;
        fits.then(|| u128::from(marked_tag) | (bits << (self.tag_bits() + 1)))
    }

    /// What `slot` holds.
    pub fn entry(self, slot: u128) -> Entry {
        let bits = (slot >> (self.tag_bits() + 1)) as u64;
        let decision = Decision((bits % (1 << self.decision_bits)) as u32);
        Entry { decision, scores: Scores(bits >> self.decision_bits) }
    }
}
