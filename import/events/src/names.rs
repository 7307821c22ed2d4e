//! What the names of columns mean.

use itertools::Itertools;

/// Columns that count rows, runs, luminosity blocks or events, in lower case and without separators.
const COUNTERS: &str = "index level0 entry subentry run runnumber runnum runno runid lumi lumiblock luminosityblock \
    lumisection lumiblocknumber event eventnumber eventnum eventno eventid evt evtnumber evtnum evtid";

/// Whether a column called `name` tells events apart, and does not describe them.
pub fn is_counter(name: &str) -> bool {
    let plain = fold(name).replace('_', "");
    COUNTERS.split(' ').contains(&plain.as_str())
        || name.starts_with("Unnamed: 0")
        || name.starts_with("__index_level_")
}

/// What spellings of one name share: `Jet.pt[0]` and `jet_pt_0` fold alike.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace(['[', '.', ' '], "_").replace(']', "")
}

/// `name` without a number at its end. Names of one stem, such as `x2` and `x10`, state an order.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|digit: char| digit.is_ascii_digit())
}

/// Parts `tracks[2][1]` into the array's name and the indices.
pub fn indexed(mut name: &str) -> (&str, Vec<usize>) {
    let mut indices = Vec::new();
    while let Some((array, index)) = name.strip_suffix(']').and_then(|name| name.rsplit_once('['))
        && let Ok(index) = index.parse::<u32>()
    {
        indices.insert(0, index as usize);
        name = array;
    }
    (name, indices)
}

/// Parts `Jet_pt[:10]` into the list's name and the number of its leading objects.
pub fn sliced(name: &str) -> Option<(&str, usize)> {
    let (list, slice) = name.trim().strip_suffix(']')?.rsplit_once('[')?;
    let count: u32 = slice.strip_prefix(':').or_else(|| slice.strip_prefix("0:"))?.parse().ok()?;
    (count > 0).then_some((list, count as usize))
}

/// The wholes of which `name` is a part: those of `Jet.pt[3]` are `Jet` and `Jet.pt`.
pub fn wholes(name: &str) -> impl Iterator<Item = &str> {
    let array = sliced(name).map_or_else(|| indexed(name).0, |(list, _)| list);
    array.match_indices('.').map(|(at, _)| &array[..at]).chain((array != name).then_some(array))
}

/// The names of an array's elements, in row-major order.
pub fn elements(array: &str, shape: &[usize]) -> Vec<String> {
    let axis = |names: Vec<String>, &length: &usize| {
        names.iter().cartesian_product(0..length).map(|(name, index)| format!("{name}[{index}]")).collect()
    };
    shape.iter().fold(vec![array.to_owned()], axis)
}

/// Like [`elements`], but a lone value has the array's own name.
pub fn values(array: &str, shape: &[usize]) -> Vec<String> {
    elements(array, if shape.iter().all(|&length| length == 1) { &[] } else { shape })
}

/// The shape of an event whose features have these `names`: that of one array, or objects by
/// features as in `pt[0], eta[0], pt[1], eta[1]`, or else flat.
pub fn shape(names: &[String]) -> Vec<usize> {
    let Some((array, last)) = names.last().map(|name| indexed(name)) else { return vec![0] };
    let lengths = last.iter().map(|index| index + 1).collect_vec();
    let Some(&objects) = lengths.first().filter(|&&objects| names.len().is_multiple_of(objects)) else {
        return vec![names.len()];
    };
    let count = lengths.iter().fold(1usize, |count, &length| count.saturating_mul(length));
    if count == names.len() && elements(array, &lengths) == names {
        return lengths;
    }
    let each = names.len() / objects;
    let in_turn = names.iter().enumerate().all(|(at, name)| indexed(name).1.first() == Some(&(at / each)));
    if in_turn && each > 1 { vec![objects, each] } else { vec![names.len()] }
}
