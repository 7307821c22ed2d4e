//! Hsiao's code: it corrects one flipped bit and detects two.

/// A code for a fixed number of data bits. A codeword is the data with the check bits above it,
/// and zero is a codeword, so cleared memory reads as clean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secded {
    /// The syndrome of a flip in each data bit: distinct, and of odd weight three or more.
    columns: Vec<u32>,
    /// The codeword bits that each syndrome bit is the parity of.
    rows: Vec<u128>,
}

/// What a codeword held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// This data, with no error.
    Clean(u128),
    /// This data, after one flip was undone.
    Corrected(u128),
    /// Two flips: the data is lost.
    Uncorrectable,
}

impl Secded {
    /// The shortest code for 1 to 120 `data_bits`.
    pub fn new(data_bits: u32) -> Self {
        let check_bits = (3..).find(|&bits| (1u32 << (bits - 1)) - bits >= data_bits).expect("the search never ends");
        let mut unused: Vec<u32> =
            (0..1u32 << check_bits).filter(|c| c.count_ones() % 2 == 1 && c.count_ones() > 1).collect();
        let mut rows: Vec<u128> = (0..check_bits).map(|row| 1 << (data_bits + row)).collect();
        let mut columns = Vec::new();
        for bit in 0..data_bits {
            // The lightest column on the shortest rows keeps the parity trees shallow.
            let ones = |column: u32| (0..check_bits as usize).filter(move |row| (column >> row) & 1 == 1);
            let load = |column: u32| ones(column).map(|row| rows[row].count_ones().pow(2)).sum::<u32>();
            let best = (0..unused.len()).min_by_key(|&index| (unused[index].count_ones(), load(unused[index])));
            let column = unused.remove(best.expect("there are enough columns"));
            ones(column).for_each(|row| rows[row] |= 1 << bit);
            columns.push(column);
        }
        Self { columns, rows }
    }

    /// The code of the codewords whose data is zero outside `data`, without those zeros. The check bits are the same.
    pub fn shortened(&self, data: std::ops::Range<u32>) -> Self {
        let (first, bits) = (data.start, data.end - data.start);
        let row = |row: &u128| ((row >> first) & ((1 << bits) - 1)) | (row >> self.data_bits() << bits);
        Self {
            columns: self.columns[first as usize..data.end as usize].into(),
            rows: self.rows.iter().map(row).collect(),
        }
    }

    /// The number of data bits.
    pub fn data_bits(&self) -> u32 {
        self.columns.len() as u32
    }

    /// The number of bits in a codeword.
    pub fn bits(&self) -> u32 {
        self.data_bits() + self.rows.len() as u32
    }

    /// The syndrome of a flip in each data bit.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// For each syndrome bit, the codeword bits that it is the parity of.
    pub fn rows(&self) -> &[u128] {
        &self.rows
    }

    /// The codeword for `data`.
    pub fn encode(&self, data: u128) -> u128 {
        data | (u128::from(self.syndrome(data)) << self.data_bits())
    }

    /// Reads a codeword with at most two flips. Bits above the codeword are ignored.
    pub fn decode(&self, codeword: u128) -> Decoded {
        let data = codeword & ((1 << self.data_bits()) - 1);
        match self.syndrome(codeword) {
            0 => Decoded::Clean(data),
            syndrome if syndrome.count_ones() % 2 == 0 => Decoded::Uncorrectable,
            syndrome => {
                let flipped = self.columns.iter().position(|&column| column == syndrome);
                Decoded::Corrected(data ^ flipped.map_or(0, |bit| 1 << bit))
            }
        }
    }

    fn syndrome(&self, codeword: u128) -> u32 {
        self.rows.iter().enumerate().map(|(row, mask)| ((codeword & mask).count_ones() & 1) << row).sum()
    }
}
