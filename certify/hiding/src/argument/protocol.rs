//! One proof, from its first commitment to its last query.

use p3_field::PrimeCharacteristicRing;
use phaze_net::Digest;

use super::{
    claims::Claims,
    lookups::look_up,
    reduction::{Folded, reduce},
    seals::Permutation,
};
use crate::{
    MAX_PROOF_BYTES,
    algebra::{E, Stream, Weight, X, centre, kronecker, parts},
    channel::{Channel, Hidden, Role, Transcript},
    circuit::{Circuit, Store, Tensor},
    commit::{self, Grid, Layout, Masked, Opening, QUERIES, Seal, Sealed, power_sums, sponge::RATE},
    error::{Result, require},
    key::Key,
};

/// The proof of a closed `circuit` on the `sealed` commitments. The `statement` must determine both.
pub fn prove(key: &Key, statement: &Digest, circuit: &Circuit, sealed: &[&Sealed]) -> Result<Vec<u8>> {
    let seals: Vec<&Seal> = sealed.iter().map(|sealed| &sealed.seal).collect();
    let rehearsal = Channel::new(Transcript::new(Role::Rehearsal, statement), None);
    let count = argue(rehearsal, circuit, &seals, None)?.channel.used();

    // Masks that came from the statement alone would meet other challenges whenever two runs diverged.
    let mut random = Stream::new(key.hasher(statement).update(b"masks").update(&Key::generate()?.to_bytes()));
    let (pads, mut transcript) = (random.elements(count), Transcript::new(Role::Prover(Vec::new()), statement));
    transcript.array(Some((count as u32).to_le_bytes()))?;
    let commitment = Masked::commit(&mut transcript, pad_grid(count), Some((coordinates(&pads), &mut random)))?;
    let secrets = Secrets { random, sealed };
    let transcript = argue(Channel::new(transcript, Some(pads)), circuit, &seals, Some(secrets))?.open(commitment)?;
    let Role::Prover(proof) = transcript.role else { unreachable!("a role does not change") };
    require!(proof.len() <= MAX_PROOF_BYTES, Unprovable, "the proof would be longer than {MAX_PROOF_BYTES} bytes");
    Ok(proof)
}

pub fn verify(statement: &Digest, circuit: &Circuit, seals: &[&Seal], proof: &[u8]) -> Result<()> {
    require!(proof.len() <= MAX_PROOF_BYTES, Invalid, "the proof is longer than {MAX_PROOF_BYTES} bytes");
    let mut transcript = Transcript::new(Role::Verifier(proof), statement);
    let count = u32::from_le_bytes(transcript.array(None)?) as usize;
    require!(count <= proof.len() / size_of::<E>(), Invalid, "the proof is too short for its {count} pads");
    let commitment = Masked::commit(&mut transcript, pad_grid(count), None)?;
    let transcript = argue(Channel::new(transcript, None), circuit, seals, None)?.open(commitment)?;
    require!(matches!(transcript.role, Role::Verifier([])), Invalid, "the proof has bytes to spare");
    Ok(())
}

/// The pads are one row over the extension.
fn pad_grid(count: usize) -> Grid {
    Grid { rows: 2, width: count }
}

/// The first coordinate of each of `values`, and then the second of each.
fn coordinates(values: &[E]) -> Vec<i64> {
    (0..2).flat_map(|part| values.iter().map(move |&value| centre(parts(value)[part]))).collect()
}

/// What only the prover has.
struct Secrets<'a> {
    random: Stream,
    sealed: &'a [&'a Sealed],
}

/// A masked commitment to the tensors of a circuit.
struct Committed {
    store: Store,
    layout: Layout,
    masked: Masked,
}

impl Committed {
    fn new(claims: &mut Claims, circuit: &Circuit, secrets: Option<&mut Secrets>) -> Result<Self> {
        let layout = Layout::new(circuit.stored.iter().map(|tensor| &tensor.shape[..]), usize::MAX);
        let known = secrets.map(|secrets| {
            let tensors: Option<Vec<&[i64]>> = circuit.stored.iter().map(Tensor::known).collect();
            (layout.gather(&tensors.expect("the prover has the values")), &mut secrets.random)
        });
        let masked = Masked::commit(&mut claims.channel.transcript, Masked::grid(layout.cells), known)?;
        Ok(Self { store: circuit.store, layout, masked })
    }
}

/// All that a proof asserts, as one equation: the openings add up to `value`.
struct Conclusion<'a> {
    channel: Channel<'a>,
    openings: Vec<Opening>,
    value: Hidden,
}

fn argue<'a>(
    channel: Channel<'a>,
    trace: &Circuit,
    seals: &[&Seal],
    mut secrets: Option<Secrets>,
) -> Result<Conclusion<'a>> {
    let mut claims = Claims::new(channel);
    let mut commitments = vec![Committed::new(&mut claims, trace, secrets.as_mut())?];
    look_up(&mut claims, &trace.fractions)?;
    trace.zeros.iter().try_for_each(|zero| claims.vanish(zero))?;
    commitments.extend(unseal(&mut claims, seals, secrets.as_mut())?);

    let reduced = commitments.into_iter().map(|Committed { store, layout, masked }| {
        Ok((reduce(&mut claims, store, &layout, masked.grid, masked.cells())?, masked))
    });
    let (reduced, mut channel) = (reduced.collect::<Result<Vec<_>>>()?, claims.finish());
    let (mut value, mut openings) = (channel.conclude()?, Vec::new());
    for (Folded { rows, columns, value: own }, commitment) in reduced {
        let scale = channel.challenge();
        openings.push(Opening { commitment, rows, columns: kronecker(&[scale], &columns) });
        value = value + own * scale;
    }
    Ok(Conclusion { channel, openings, value })
}

/// Turns the claims on the sealed commitments into claims on two masked ones: their folds, and their queried columns.
fn unseal(claims: &mut Claims, seals: &[&Seal], mut secrets: Option<&mut Secrets>) -> Result<[Committed; 2]> {
    let sealed = secrets.as_ref().map(|secrets| secrets.sealed);
    let [mut folds, mut columns] = [Store::Folds, Store::Seals].map(|store| Circuit::new(store, sealed.is_some(), 0));
    let mut reduced = Vec::new();
    for (index, seal) in seals.iter().enumerate() {
        let cells = sealed.map(|sealed| &sealed[index].cells[..]);
        let folded = reduce(claims, Store::Sealed(index), &seal.layout, seal.grid, cells)?;
        let fold = folds.choose("fold", cells.map(|cells| coordinates(&seal.grid.fold(cells, &folded.rows))));
        reduced.push((folded, folds.store(&[2, seal.grid.width], fold)));
    }
    let folds = Committed::new(claims, &folds, secrets.as_deref_mut())?;

    let transcript = &mut claims.channel.transcript;
    transcript.grind()?;
    let (mut draws, permutation, mut queried) = (transcript.draw(), Permutation::new(), Vec::new());
    for (index, seal) in seals.iter().enumerate() {
        let positions = draws.indices(QUERIES, seal.grid.position_bits());
        let shown = seal.query(transcript, sealed.map(|sealed| sealed[index]), positions)?;
        queried.push((permutation.preimages(&mut columns, &shown, seal.blocks()), shown.positions));
    }
    let committed = Committed::new(claims, &columns, secrets)?;
    columns.zeros.iter().try_for_each(|zero| claims.vanish(zero))?;

    for (seal, (folded, fold), (inputs, positions)) in itertools::izip!(seals, reduced, queried) {
        // The fold gives the claimed value, and at each queried position it is the fold of that column.
        let (scale, by_query) = (claims.channel.challenge(), claims.channel.transcript.draw().elements(QUERIES));
        claims.owe(folded.value * scale);
        let sums = power_sums(seal.grid, &positions, &by_query);
        let on_fold = sums.into_iter().zip(folded.columns).map(|(sum, column)| sum + column * scale).collect();
        claims.weigh(&fold.expr, Weight::new(E::ONE, [vec![E::ONE, X], on_fold]))?;
        let mut by_row = [vec![E::ZERO; Seal::SALT], folded.rows].concat();
        by_row.resize(seal.blocks() * RATE, E::ZERO);
        claims.weigh(&inputs.expr, Weight::new(E::NEG_ONE, [by_query, by_row]))?;
    }
    Ok([folds, committed])
}

impl<'a> Conclusion<'a> {
    /// Opens the masked commitments, with that of the `pads`.
    fn open(self, pads: Masked) -> Result<Transcript<'a>> {
        let Self { channel, mut openings, value } = self;
        require!(channel.used() == pads.grid.width, Invalid, "the proof has the wrong number of pads");
        let (mut transcript, mut columns) = (channel.transcript, vec![E::ZERO; pads.grid.width]);
        value.terms.iter().for_each(|&(pad, coefficient)| columns[pad] -= coefficient);
        openings.push(Opening { commitment: pads, rows: vec![E::ONE, X], columns });
        commit::open(&mut transcript, &openings, value.constant)?;
        Ok(transcript)
    }
}
